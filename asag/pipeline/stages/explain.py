"""The explain stage: one task for each method, and one for what answers leave out."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from asag.pipeline.stages.stage import Choice, Stage

if TYPE_CHECKING:
    from asag.grader.interface import Ability
    from asag.pipeline.request import Request
    from asag.pipeline.tasks import Task
    from asag.recipe import Recipe

_SHAPE_EVERY_ROW = ("explain.sentences", "explain.word_score", "explain.faithfulness")
_PASSES_FOR_OMISSIONS = 3


def _tasks(recipe: Recipe, abilities: frozenset[Ability]) -> list[Task]:
    from asag.attribution.methods import find_method, require_method
    from asag.attribution.omissions import OMISSION_STEPS
    from asag.attribution.table import explaining_steps, variant_of
    from asag.data.peers import Peers
    from asag.pipeline.tasks import Selection, Task
    from asag.text import require_text_tools

    settings, tasks = recipe.explain, []
    task = partial(Task, "explain", answers=Selection.of(settings.splits, settings.limit))
    for name in dict.fromkeys(settings.methods):
        require_method(abilities, name, settings)
        method, steps = find_method(name), explaining_steps(name, settings, recipe.text)
        variant = variant_of(name, settings)
        traits: dict[str, Any] = {"passes": method.passes, "about": method.about, "algorithm": method.algorithm}
        traits["check"] = partial(Peers.require_criterion, criterion=settings.criterion)
        tasks.append(task("attributions", steps, name, variant, shares_inputs=True, **traits))
    if settings.omissions:
        tasks.append(task("omissions", OMISSION_STEPS, passes=_PASSES_FOR_OMISSIONS))
    if tasks:
        require_text_tools(recipe.text)
    return tasks


def _fixed_settings(request: Request) -> dict[str, Any]:
    own = request.recipe.dotted("explain")
    return request.recipe.dotted("text") | {key: own[key] for key in _SHAPE_EVERY_ROW}


STAGE = Stage(
    summary="Score the tokens, words and sentences of each answer, and pick its rationale.",
    title="Attributions",
    outputs=("attributions", "omissions"),
    sections=("explain",),
    choice=Choice("--method", "explain.methods", "May be repeated. Default: ig and shap."),
    tasks=_tasks,
    fixed_settings=_fixed_settings,
)
