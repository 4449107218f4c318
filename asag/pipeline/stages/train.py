"""The train stage, which makes the grader that the others use. It has no tasks: pipeline/training.py does its work."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from asag.pipeline.stages.stage import Stage

if TYPE_CHECKING:
    from asag.pipeline.request import Request

_MECHANICS = {"train.enabled", "train.workers", "train.time_budget", "train.track"}


def _fixed_settings(request: Request) -> dict[str, Any]:
    from asag.grader.settings import INPUT_SETTINGS

    recipe = request.recipe
    fixed = {key: value for key, value in recipe.dotted("train").items() if key not in _MECHANICS}
    # With hardening off, its other settings shape nothing.
    fixed |= recipe.dotted("harden") if recipe.harden.enabled else {"harden.enabled": False}
    if not request.scale.is_two_way:
        fixed["the scale"] = request.scale.model_dump(mode="json")
    return fixed | recipe.model_dump(mode="json", include=set(INPUT_SETTINGS))


STAGE = Stage(
    summary="Search seeds, epochs and other settings, and leave the best grader in RUN/model.",
    title="Model",
    outputs=("model", "roles", "trials", "out_of_fold", "rounds", "scale", "search", "tensorboard"),
    sections=("train", "harden"),
    depends_on=(),
    fixed_settings=_fixed_settings,
)
