"""Which answers to read, and how."""

from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from asag.data.label_sets import label_credits
from asag.locations import Location
from asag.scale import TWO_WAY, own_labels
from asag.settings import Settings


class DataSettings(Settings):
    LOCATIONS: ClassVar = ("path", "questions", "marks")

    path: Location | None = None
    download: Literal["semeval", "saf"] | None = Field(
        default=None, description="The corpus to fetch when there is no path."
    )
    corpus: str | None = Field(default=None, description="Keep only this corpus.")
    labels: Annotated[dict[str, float], BeforeValidator(label_credits)] | None = Field(
        default=None, description="Each label with its credit, worst first, if not correct and incorrect."
    )
    pass_mark: float | None = Field(
        default=None, ge=0, le=1, description="The share of the maximum score that counts as correct."
    )
    max_score: float | None = Field(default=None, gt=0, description="The maximum for rows that give none.")
    columns: dict[str, str] = Field(default={}, description="Our name for a column -> the file's header.")
    questions: Location | None = Field(default=None, description="A table of the questions to grade.")
    marks: bool | Location = Field(
        default=False, description="Whether a platform's marks are labels. For Moodle, their file."
    )
    attempts: Literal["last", "first", "best", "all"] | None = Field(default=None, description="Which count.")
    day_first: bool | None = Field(default=None, description="Whether 03/04/2026 is in April.")
    html: bool | None = Field(
        default=None, description="Turn HTML in answers into text. By default, where a platform exports it."
    )
    sheet: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    encoding: str | None = None
    limit: int | None = Field(
        default=None, ge=1, description="Keep at most this many answers of each corpus and split."
    )

    @property
    def credits(self) -> dict[str, float]:
        return self.labels or TWO_WAY

    @property
    def own_labels(self) -> list[str]:
        return own_labels(self.credits)
