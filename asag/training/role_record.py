"""A model keeps hashes of the answers that shaped it, so that none later passes for a test or a calibration answer."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from asag.draws import digest
from asag.grader.calibration import ROLES_FILE, question_key
from asag.tables import ROLES, TRAIN


def remember_roles(model: Path, answers: pa.Table, roles: pa.Table, earlier: Path) -> None:
    """With those of the model's `earlier` self. Of answers that read alike, one that trained it speaks for all."""
    role_of = dict(zip(roles["answer_id"].to_pylist(), roles["role"].to_pylist(), strict=True))
    record = _read_record(earlier)
    for answer_id, by_id, by_text in _keys(answers):
        if role := role_of.get(answer_id):
            record |= {by_id: role, by_text: TRAIN if record.get(by_text) == TRAIN else role}
    (model / ROLES_FILE).write_text(json.dumps(record, sort_keys=True))


def recall_roles(model: Path, answers: pa.Table, despite_new_ids: bool = False) -> pa.Table | None:
    """The roles that any of these answers had in training the model. None for a model that keeps no record.

    `despite_new_ids` also knows an answer by its question, student and text.
    """
    if not (model / ROLES_FILE).exists():
        return None
    record = _read_record(model)
    found = [
        {"answer_id": answer_id, "role": role}
        for answer_id, by_id, by_text in _keys(answers)
        if (role := record.get(by_id) or (despite_new_ids and record.get(by_text)))
    ]
    return pa.Table.from_pylist(found, ROLES).sort_by("answer_id")


def _read_record(model: Path) -> dict[str, str]:
    return json.loads((model / ROLES_FILE).read_text()) if (model / ROLES_FILE).exists() else {}


def _keys(answers: pa.Table) -> Iterator[tuple[str, str, str]]:
    for batch in answers.select(["answer_id", "student_id", "question", "references", "answer"]).to_batches(1024):
        for row in batch.to_pylist():
            by_id = digest({name: row[name] for name in ("answer_id", "answer")})
            yield row["answer_id"], by_id, digest(question_key(row), row["student_id"], row["answer"])
