"""What held-out answers showed of a grader: how far to soften its probabilities, and where it erred."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError, field_serializer

from asag.data.ids import derive_question_id
from asag.errors import InputError

FEWEST_TO_CALIBRATE, FEWEST_QUESTIONS = 30, 5
FILE = "asag_calibration.json"


class HeldOut(BaseModel):
    """For each answer: the uncalibrated confidence, whether the grade was wrong, and a number for its question."""

    temperature: float | None = None
    certainty: list[float] = []
    wrong: list[bool] = []
    question: list[int] = []


class Calibration(BaseModel):
    """`questions` are hashes of those that the model was trained on. It holds no student's text."""

    questions: set[str] = set()
    seen: HeldOut = HeldOut()
    unseen: HeldOut = HeldOut()

    @field_serializer("questions")
    def _in_order(self, questions: set[str]) -> list[str]:
        """The model's fingerprint must not depend on the order of a set."""
        return sorted(questions)

    @property
    def has_temperature(self) -> bool:
        return bool(self.seen.temperature or self.unseen.temperature)

    def has_seen(self, row: Mapping[str, Any]) -> bool:
        return question_key(row) in self.questions

    def held_out(self, seen: bool) -> HeldOut:
        return self.seen if seen else self.unseen

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json())


def read_calibration(folder: Path) -> Calibration:
    file = folder / FILE
    try:
        return Calibration.model_validate_json(file.read_bytes()) if file.exists() else Calibration()
    except ValidationError as error:
        raise InputError(f"{file} is damaged. Delete it to use the grader uncalibrated.") from error


def question_key(row: Mapping[str, Any]) -> str:
    """By its words, since an id such as "1" names another question in every exam."""
    return _key(row.get("question") or "", tuple(row.get("references") or ()))


@lru_cache(maxsize=4096)
def _key(question: str, references: tuple[str, ...]) -> str:
    return derive_question_id(question, list(references)).removeprefix("q-")
