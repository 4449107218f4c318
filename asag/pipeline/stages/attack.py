"""The attack stage: one task for each attack, strength and seed."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from asag.pipeline.stages.stage import Choice, Stage

if TYPE_CHECKING:
    from asag.attacks import Sweep
    from asag.grader.interface import Ability
    from asag.pipeline.tasks import Task
    from asag.recipe import Recipe


def _tasks(recipe: Recipe, abilities: frozenset[Ability]) -> list[Task]:
    from asag.attacks.plan import plan_sweeps, require_attack
    from asag.text import require_text_tools

    sweeps = plan_sweeps(recipe.attack)
    for sweep in sweeps:
        require_attack(abilities, sweep)
    if sweeps:
        require_text_tools(recipe.text)
    return [_task(sweep, recipe) for sweep in sweeps]


def _task(sweep: Sweep, recipe: Recipe) -> Task:
    from asag.attacks import Invention, Search
    from asag.attacks.run import attacking_steps
    from asag.data.peers import Peers
    from asag.pipeline.tasks import Selection, Task

    attack, answers = sweep.attack, Selection.of(recipe.attack.splits, recipe.attack.limit)
    task = Task(
        "attack", "attacks", attacking_steps(sweep, recipe.text), sweep.name, sweep.variant, sweep.seed, answers
    )
    if isinstance(attack, Invention):
        return replace(task, per_answer=False, passes=sweep.settings.random_items)
    if isinstance(attack, Search) and attack.universal:
        return replace(task, few_shards=True, check=Peers.for_searching)
    if isinstance(attack, Search):
        return replace(task, passes=sweep.settings.queries * sweep.strength)
    return task


STAGE = Stage(
    summary="Change the answers in ways that might fool the grader, and grade them again.",
    title="Attack items",
    outputs=("attacks",),
    sections=("attack",),
    choice=Choice("--attack", "attack.attacks", "May be repeated. Default: all but searches."),
    tasks=_tasks,
    fixed_settings=lambda request: request.recipe.dotted("text"),
)
