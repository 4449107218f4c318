"""Fitting a recipe to the language of the answers."""

from collections.abc import Sequence
from typing import Any

import pyarrow.dataset as ds

from asag.attacks.catalog import for_language
from asag.grader.default import DEFAULT_MULTILINGUAL, MULTILINGUAL_MODEL
from asag.grader.interface import GraderSource
from asag.recipe import Recipe
from asag.tables import parts_of
from asag.text.language import ENGLISH, SAMPLED_ANSWERS, detect_language, prose_in


def language_of(answers: ds.Dataset, stated: str | None = None) -> str:
    return stated or detect_language(_prose(answers))


def _prose(answers: ds.Dataset) -> list[str]:
    if (first := next(parts_of(answers, ["question", "references", "answer"]), None)) is None:
        return []
    return prose_in(first.take(list(range(0, len(first), 1 + len(first) // SAMPLED_ANSWERS))).to_pylist())


def in_language(
    recipe: Recipe, stages: Sequence[str], model: GraderSource, answers: ds.Dataset, notes: list[str]
) -> Recipe:
    """The recipe with its language stated, and without what works only on English."""
    prose = _prose(answers)
    language = recipe.text.language or detect_language(prose)
    values: dict[str, Any] = {"text.language": language}
    if language == ENGLISH:
        return recipe.with_values(values)
    if recipe.text.language is None:
        notes.append(
            f"The answers seem to be in the language '{language}'. "
            "If not, add --set text.language=en, and give a new --out."
        )
    if prose and not model.knows_language_of(prose):
        notes.append(
            f"The model was not made for the language '{language}', so its grades cannot be trusted. "
            f"Take --model {DEFAULT_MULTILINGUAL}, or train a multilingual model such as {MULTILINGUAL_MODEL}."
        )
    if "attack" in stages:
        values["attack.attacks"], skipped = for_language(recipe.attack.attacks, language)
        notes += skipped
    if recipe.harden.enabled and {"train", "harden"} & set(stages):
        _, skipped = for_language(recipe.harden.attacks, language)
        notes += skipped
    return recipe.with_values(values)
