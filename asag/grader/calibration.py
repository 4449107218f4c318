"""What held-out answers showed of a grader: how far to soften its probabilities, and where it erred."""

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError, field_serializer

from asag.data.ids import derive_question_id
from asag.data.peers import Peers
from asag.errors import InputError
from asag.tables import CALIBRATION

FEWEST_TO_CALIBRATE, FEWEST_QUESTIONS = 30, 5
FILE, ROLES_FILE = "asag_calibration.json", "asag_roles.json"


class HeldOut(BaseModel):
    """For each answer: the uncalibrated confidence, and whether the grade was wrong."""

    temperature: float | None = None
    certainty: list[float] = []
    wrong: list[bool] = []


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

    def are_all_in(self, peers: Peers) -> bool:
        return not self.questions or self.questions <= {_key(text or "", keys) for text, keys in peers.wordings}

    def without_bound(self) -> "Calibration":
        return self.model_copy(update={"seen": HeldOut(temperature=self.seen.temperature)})

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json())


def read_calibration(folder: Path) -> Calibration:
    file, roles = folder / FILE, folder / ROLES_FILE
    try:
        found = Calibration.model_validate_json(file.read_bytes()) if file.exists() else Calibration()
    except ValidationError as error:
        raise InputError(f"{file} is damaged. Delete it to use the grader uncalibrated.") from error
    # Some stored graders trained on their calibration answers, and hold another model's errors on them.
    if found.seen.wrong and roles.exists():
        held_out = roles.read_text().count(json.dumps(CALIBRATION))
        return found if held_out >= len(found.seen.wrong + found.unseen.wrong) else found.without_bound()
    return found


def question_key(row: Mapping[str, Any]) -> str:
    """By its words, since an id such as "1" names another question in every exam."""
    return _key(row.get("question") or "", tuple(row.get("references") or ()))


@lru_cache(maxsize=4096)
def _key(question: str, references: tuple[str, ...]) -> str:
    return derive_question_id(question, list(references)).removeprefix("q-")
