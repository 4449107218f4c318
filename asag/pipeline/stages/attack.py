"""The attack stage: one task for each attack, strength and seed, and for a cheat another that explains it."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from asag.pipeline.stages.stage import Choice, Stage

if TYPE_CHECKING:
    from asag.attacks import Sweep
    from asag.grader.interface import Ability
    from asag.pipeline.tasks import Task
    from asag.recipe import Recipe

# A guess, for planning. Only a cheat that works is explained.
_SHARE_THAT_WORKS = 0.2


def _tasks(recipe: Recipe, abilities: frozenset[Ability]) -> list[Task]:
    from asag.attacks.plan import plan_sweeps, require_attack
    from asag.text import require_text_tools

    sweeps = plan_sweeps(recipe.attack)
    for sweep in sweeps:
        require_attack(abilities, sweep)
    if sweeps:
        require_text_tools(recipe.text)
    tasks = [_task(sweep, recipe) for sweep in sweeps]
    cheats = [(sweep, task) for sweep, task in zip(sweeps, tasks, strict=True) if sweep.attack.kind == "gaming"]
    return tasks + [_explaining(*it, recipe, abilities) for it in cheats if _can_be_explained(it[1], recipe)]


def _task(sweep: Sweep, recipe: Recipe) -> Task:
    from asag.attacks import Invention, Search
    from asag.attacks.run import attacking_steps
    from asag.data.peers import Peers
    from asag.pipeline.tasks import Selection, Task

    attack, answers = sweep.attack, Selection.of(recipe.attack.splits, recipe.attack.limit)
    steps = attacking_steps(sweep, recipe.text)
    task = Task("attack", "attacks", steps, sweep.name, sweep.variant, sweep.seed, answers, about=attack.about)
    task = replace(task, check=partial(Peers.require_criterion, criterion=recipe.attack.criterion))
    if isinstance(attack, Invention):
        return replace(task, per_answer=False, passes=sweep.settings.random_items)
    if isinstance(attack, Search) and attack.universal:
        return replace(task, few_shards=True, check=Peers.for_searching)
    if isinstance(attack, Search):
        return replace(task, passes=sweep.settings.queries * sweep.strength)
    return task


def _can_be_explained(attacking: Task, recipe: Recipe) -> bool:
    """An invented item has no original."""
    return attacking.per_answer and recipe.attack.explained_answers > 0


def _explaining(sweep: Sweep, attacking: Task, recipe: Recipe, abilities: frozenset[Ability]) -> Task:
    from asag.attacks.explained import explaining_cheats
    from asag.attribution.methods import find_method, require_method
    from asag.attribution.settings import ExplainSettings

    method, limit = recipe.attack.explain_by, recipe.attack.explained_answers
    require_method(abilities, method, ExplainSettings())
    return replace(
        attacking,
        table="attack_attributions",
        steps=explaining_cheats(sweep, method, recipe.text),
        answers=attacking.answers._replace(limit=min(limit, recipe.attack.limit or limit)),
        algorithm=find_method(method).algorithm,
        passes=attacking.passes + round(_SHARE_THAT_WORKS * find_method(method).passes),
    )


STAGE = Stage(
    summary="Change the answers in ways that might fool the grader, and grade them again.",
    title="Attack items",
    outputs=("attacks", "attack_attributions"),
    sections=("attack",),
    choice=Choice("--attack", "attack.attacks", "May be repeated. Default: all but searches."),
    tasks=_tasks,
    fixed_settings=lambda request: (
        request.recipe.dotted("text") | {"attack.explain_by": request.recipe.attack.explain_by}
    ),
)
