"""Which attacks to run, and how."""

from typing import Any, Literal

from pydantic import Field, PositiveInt

from asag.locations import Location
from asag.settings import Settings

# The settings of each of the user's own attacks, by its name.
Options = dict[str, dict[str, Any]]


class AttackSettings(Settings):
    attacks: list[str] = Field(default=["standard"])
    strengths: list[PositiveInt] = Field(default=[1], min_length=1)
    seeds: list[int] = Field(default=[0], min_length=1)
    splits: list[str] | None = None
    limit: int | None = Field(default=None, ge=1)
    criterion: str | None = None
    random_items: int = Field(default=200, ge=1)
    random_length: Literal["words", "characters"] = "words"
    word_list: Location | None = None
    queries: int = Field(default=50, ge=1)
    trigger_answers: int = Field(default=32, ge=1)
    options: Options = {}
    explained_answers: int = Field(default=20, ge=0)
    explain_by: str = "shap"
