"""The aim of a marking, and the model that it starts from."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from asag.errors import InputError
from asag.grader.default import default_model
from asag.settings import Settings
from asag.text.language import ENGLISH

MARKING_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
# As when the head was fitted.
_NEAREST_REFERENCES = 2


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


def marking_model(language: str) -> dict[str, Any]:
    """With its settings. For English it is a third of the default grader's work, since a person waits for it."""
    model = MARKING_MODEL if language == ENGLISH else default_model(language)
    return {"model": model, "nearest_references": _NEAREST_REFERENCES}
