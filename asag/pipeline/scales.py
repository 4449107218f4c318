"""Which scale a job grades on: the model's own, or for training, the one that the recipe and the answers give."""

from typing import Any

import pyarrow as pa

from asag.errors import InputError
from asag.grader.cross_encoder.checkpoint import stored_scale
from asag.recipe import Recipe
from asag.scale import Scale, usual_step
from asag.training.roles import trainable_rows


def with_labels_of(config: Any, recipe: Recipe) -> Recipe:
    """A grader's own labels, and its pass mark, need not be given again with every table."""
    scale = stored_scale(config)
    if recipe.data.labels is None and not (scale.scored or scale.is_two_way):
        recipe = recipe.with_values({"data.labels": scale.classes})
    if recipe.data.pass_mark is None:
        recipe = recipe.with_values({"data.pass_mark": scale.pass_mark})
    return recipe


def scale_to_train(config: Any, recipe: Recipe, answers: pa.Table) -> Scale:
    train, labels, stored = recipe.train, recipe.data.credits, stored_scale(config)
    scale = Scale.checked(
        {"labels": list(labels), "credits": list(labels.values()), "pass_mark": recipe.data.pass_mark}
    )
    if train.target == "label" or (train.target is None and (recipe.data.labels or not stored.scored)):
        return scale
    if not scale.is_two_way:
        raise InputError("A grader learns either labels or scores. Leave out data.labels, or train.target=score.")
    tolerance = stored.tolerance if train.score_tolerance is None else train.score_tolerance
    scale = scale.model_copy(update={"scored": True, "tolerance": tolerance})
    scores = [row["score"] for row in trainable_rows(answers, scale)]
    return scale.model_copy(
        update={"step": train.score_step or stored.step or (usual_step(scores) if scores else None)}
    )


def scale_to_grade(config: Any, recipe: Recipe) -> Scale:
    scale = stored_scale(config)
    if list(recipe.data.credits.items()) != list(zip(scale.labels, scale.credits, strict=True)):
        raise InputError(
            f"data.labels differs from what the grader was trained to give: {', '.join(scale.labels)}. "
            "Leave the setting out, or train a grader on those labels."
        )
    if not scale.is_two_way and recipe.data.pass_mark != scale.pass_mark:
        raise InputError(f"The grader was trained with data.pass_mark={scale.pass_mark:g}. Leave the setting out.")
    return scale
