"""Which answers train the grader, which choose among its versions, and which are kept from both."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from asag.draws import digest
from asag.errors import InputError
from asag.grader.encoding import Row
from asag.grader.search_space import TrainSettings
from asag.tables import DEV, LABELS, ROLES, TEST, TRAIN

MIN_ANSWERS_OF_A_LABEL = 4
_RECORD = "asag_roles.json"


def trainable_rows(answers: pa.Table) -> list[Row]:
    """Graded answers outside every test set. Blank ones too, or with no role they would pass for a test set."""
    rows = answers.select(["answer_id", "question_id", "split", "label", "answer"]).to_pylist()
    return [row for row in rows if row["label"] and row["split"] in (None, TRAIN, DEV)]


def assign_roles(answers: pa.Table, settings: TrainSettings, earlier: pa.Table | None = None) -> pa.Table:
    """The same for every seed and every order of the rows, so that all trials are compared on one dev set.

    An answer keeps the role that it had in `earlier` training of the model, and only the others are drawn from.
    """
    kept = dict(zip(*earlier.to_pydict().values(), strict=True)) if earlier else {}
    if answers["label"].null_count == len(answers):
        raise InputError("No answer has a label or a score to train on. Name the column with --column label=HEADER.")
    rows = trainable_rows(answers)
    _require_both_labels(rows, MIN_ANSWERS_OF_A_LABEL, "outside the test sets")
    roles = {row["answer_id"]: row["split"] or TRAIN for row in rows}
    roles |= {answer_id: role for answer_id, role in kept.items() if answer_id in roles}
    new = [row for row in rows if row["answer_id"] not in kept]
    if settings.test_share and answers["split"].null_count == len(answers):
        roles |= dict.fromkeys(_stratified_sample(new, settings.test_share, TEST), TEST)
    if DEV not in roles.values():
        pool = [row for row in new or rows if roles[row["answer_id"]] == TRAIN]
        sample = _whole_questions if settings.dev_by == "question" else _stratified_sample
        roles |= dict.fromkeys(sample(pool, settings.dev_share, DEV), DEV)
    _require_both_labels([row for row in rows if roles[row["answer_id"]] == TRAIN], 1, "left to train on")
    return pa.table([sorted(roles), [roles[answer_id] for answer_id in sorted(roles)]], schema=ROLES)


def remember_roles(model: Path, answers: pa.Table, roles: pa.Table, earlier: Path) -> None:
    """Keeps hashes of the answers with the model, and of its `earlier` self's, so that none passes for a test set."""
    role_of = dict(zip(roles["answer_id"].to_pylist(), roles["role"].to_pylist(), strict=True))
    record = {key: role_of[answer_id] for answer_id, key in _keys(answers) if answer_id in role_of}
    (model / _RECORD).write_text(json.dumps(_read_record(earlier) | record, sort_keys=True))


def recall_roles(model: Path, answers: pa.Table) -> pa.Table | None:
    """The roles that any of these answers had in training the model. None for a model that keeps no record."""
    if not (model / _RECORD).exists():
        return None
    record = _read_record(model)
    found = [{"answer_id": answer_id, "role": record[key]} for answer_id, key in _keys(answers) if key in record]
    return pa.Table.from_pylist(found, ROLES).sort_by("answer_id")


def _read_record(model: Path) -> dict[str, str]:
    return json.loads((model / _RECORD).read_text()) if (model / _RECORD).exists() else {}


def _keys(answers: pa.Table) -> list[tuple[str, str]]:
    return [(row["answer_id"], digest(row)) for row in answers.select(["answer_id", "answer"]).to_pylist()]


def _require_both_labels(rows: Sequence[Row], least: int, where: str) -> None:
    counts = Counter(row["label"] for row in rows if row["answer"].strip())
    if min(counts[label] for label in LABELS) < least:
        found = " and ".join(f"{counts[label]} {label}" for label in LABELS)
        raise InputError(
            f"Training needs at least {least} graded answers of each label {where}, and there are {found}."
        )


def _stratified_sample(rows: Sequence[Row], share: float, purpose: str) -> list[str]:
    by_label = defaultdict(list)
    for row in rows:
        by_label[row["label"]].append(row["answer_id"])
    return [answer_id for ids in by_label.values() for answer_id in _sample(ids, share, purpose)]


def _whole_questions(rows: Sequence[Row], share: float, purpose: str) -> list[str]:
    questions = set(_sample(list({row["question_id"] for row in rows}), share, purpose))
    return [row["answer_id"] for row in rows if row["question_id"] in questions]


def _sample(names: list[str], share: float, purpose: str) -> list[str]:
    return sorted(names, key=lambda name: digest(purpose, name))[: max(1, round(share * len(names)))]
