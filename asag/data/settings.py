"""Which answers to read, and how."""

from typing import Literal

from pydantic import Field

from asag.settings import Settings


class DataSettings(Settings):
    path: str | None = None
    download: Literal["semeval", "saf"] | None = Field(
        default=None, description="The corpus to fetch when there is no path."
    )
    corpus: str | None = Field(default=None, description="Keep only this corpus.")
    pass_mark: float = Field(
        default=0.5, ge=0, le=1, description="The share of the maximum score that counts as correct."
    )
    max_score: float | None = Field(default=None, gt=0, description="The maximum for rows that give none.")
    columns: dict[str, str] = Field(default={}, description="Our name for a column -> the file's header.")
    encoding: str | None = None
    limit: int | None = Field(
        default=None, ge=1, description="Keep at most this many answers of each corpus and split."
    )
