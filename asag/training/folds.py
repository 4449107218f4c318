"""Which answers each fold of a cross-validation holds out."""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa

from asag.draws import digest
from asag.errors import InputError
from asag.tables import DEV, TRAIN, TRAINING_ROLES, Row
from asag.training.settings import FOLD, TrainSettings


def assign_folds(answers: pa.Table, settings: TrainSettings) -> dict[str, int]:
    """The fold, from 1, of each answer that is in no test set. `answers` have their roles as their splits."""
    if settings.folds is None:
        return {}
    if settings.search == "optuna" or settings.early_stopping or settings.time_budget:
        raise InputError(
            "Every fold must get the same trials, so train.folds cannot go with train.search=optuna, "
            "train.early_stopping or train.time_budget."
        )
    rows = answers.select(["answer_id", "question_id", "split", "label"]).to_pylist()
    rows = [row for row in rows if row["split"] in TRAINING_ROLES]
    folds = (_by_question if settings.folds_by == "question" else _by_answer)(rows, settings.folds)
    for fold in range(1, settings.folds + 1):
        left = [row for row in rows if folds[row["answer_id"]] != fold]
        if len(left) == len(rows):
            raise InputError(
                f"train.folds is {settings.folds}, and there are only {fold - 1} graded {settings.folds_by}s. "
                "Lower it, or with few questions, add --set train.folds_by=answer."
            )
        if not {TRAIN, DEV} <= {row["split"] for row in left}:
            raise InputError(
                f"Fold {fold} holds every train or every dev answer. Raise train.dev_share or train.folds."
            )
    return folds


def _by_answer(rows: Sequence[Row], folds: int) -> dict[str, int]:
    """Dealt out in turn, so that each fold has its share of every label."""
    dealt = sorted(rows, key=lambda row: (row["label"] or "", digest(FOLD, row["answer_id"])))
    return {row["answer_id"]: 1 + place % folds for place, row in enumerate(dealt)}


def _by_question(rows: Sequence[Row], folds: int) -> dict[str, int]:
    """In random order, each question joins the fold that is smallest so far."""
    ids = defaultdict(list)
    for row in rows:
        ids[row["question_id"]].append(row["answer_id"])
    members: list[list[str]] = [[] for _ in range(folds)]
    for question in sorted(ids, key=lambda question: digest(FOLD, question)):
        min(members, key=len).extend(ids[question])
    return {answer_id: fold for fold, of_fold in enumerate(members, start=1) for answer_id in of_fold}
