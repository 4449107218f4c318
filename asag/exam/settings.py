"""The aim of a marking, and the model that has a head for marking alone."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from asag.errors import InputError
from asag.settings import Settings

# A third of the default grader's work. Runs of earlier releases hold it, and learning/head.json was fitted for it.
LIGHT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
LIGHT_SETTINGS: dict[str, Any] = {"nearest_references": 2}


class Aim(Settings):
    """At most `max_error` of all grades may be wrong. With no `confidence`, that is estimated and not proven."""

    max_error: float = Field(default=0.05, ge=0, lt=1)
    confidence: float | None = Field(default=0.9, ge=0.5, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**63)


def checked_aim(values: Mapping[str, Any]) -> Aim:
    try:
        return Aim.checked(values)
    except InputError as error:
        raise InputError(f"{error} Give a share, such as 0.05 for 5%.") from None
