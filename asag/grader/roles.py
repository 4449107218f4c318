"""Which answers train the grader, which choose among its versions, which calibrate it, and which are kept from all."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from asag.draws import digest
from asag.errors import InputError
from asag.grader.calibration import FEWEST_TO_CALIBRATE
from asag.grader.encoding import Row
from asag.grader.search_space import TrainSettings
from asag.scale import Scale
from asag.tables import CALIBRATION, DEV, ROLES, TEST, TRAIN, TRAINING_ROLES

MIN_ANSWERS_OF_A_LABEL = 4
_FEWEST_CALIBRATION_QUESTIONS = 5
_RECORD = "asag_roles.json"
_TWO_WAY = Scale()


def trainable_rows(answers: pa.Table, scale: Scale = _TWO_WAY) -> list[Row]:
    """Graded answers outside every test set. Blank ones too, or with no role they would pass for a test set."""
    rows = answers.select(["answer_id", "question_id", "split", "label", "score", "max_score", "answer"]).to_pylist()
    needed = ("score", "max_score") if scale.scored else ("label",)
    return [row for row in rows if None not in map(row.get, needed) and row["split"] in (None, *TRAINING_ROLES)]


def assign_roles(
    answers: pa.Table, settings: TrainSettings, earlier: pa.Table | None = None, scale: Scale = _TWO_WAY
) -> pa.Table:
    """The same for every seed and every order of the rows, so that all trials are compared on one dev set.

    An answer keeps the role that it had in `earlier` training of the model, and only the others are drawn from.
    """
    kept = dict(zip(*earlier.to_pydict().values(), strict=True)) if earlier else {}
    if answers["label"].null_count == len(answers):
        raise InputError("No answer has a label or a score to train on. Name the column with --column label=HEADER.")
    rows = trainable_rows(answers, scale)
    _require_contrast(rows, scale, MIN_ANSWERS_OF_A_LABEL, "outside the test sets")
    roles = {row["answer_id"]: row["split"] or TRAIN for row in rows}
    roles |= {answer_id: role for answer_id, role in kept.items() if answer_id in roles}
    new = [row for row in rows if row["answer_id"] not in kept]

    def free(among: Sequence[Row]) -> list[Row]:
        return [row for row in among if roles[row["answer_id"]] == TRAIN]

    if settings.test_share and answers["split"].null_count == len(answers):
        roles |= dict.fromkeys(_SAMPLES[settings.test_by](new, settings.test_share, TEST), TEST)
    share = 0 if CALIBRATION in roles.values() else settings.calibration_share
    # Whole questions go first, so that no dev answer is to one of them.
    if round(share * len({row["question_id"] for row in free(new)})) >= _FEWEST_CALIBRATION_QUESTIONS:
        roles |= dict.fromkeys(_whole_questions(free(new), share, CALIBRATION), CALIBRATION)
    if DEV not in roles.values():
        roles |= dict.fromkeys(_SAMPLES[settings.dev_by](free(new) or free(rows), settings.dev_share, DEV), DEV)
    if round(share * len(free(new))) >= FEWEST_TO_CALIBRATE:
        roles |= dict.fromkeys(_sample([row["answer_id"] for row in free(new)], share, CALIBRATION), CALIBRATION)
    _require_contrast(free(rows), scale, 1, "left to train on")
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


def _require_contrast(rows: Sequence[Row], scale: Scale, least: int, where: str) -> None:
    written = [row for row in rows if row["answer"].strip()]
    if scale.scored:
        shares = len(set(map(scale.credit_of, written)))
        if len(written) < 2 * least or shares < 2:
            raise InputError(
                f"Training on scores needs at least {2 * least} answers {where} that have a score and a max_score, "
                f"and not all alike. There are {len(written)}, with {shares} different scores."
            )
        return
    counts = Counter(row["label"] for row in written)
    if sum(count >= least for count in counts.values()) < 2:
        found = " and ".join(f"{counts[label]} {label}" for label in reversed(scale.labels))
        which = "each label" if len(scale.labels) == 2 else "each of two labels"
        raise InputError(f"Training needs at least {least} graded answers of {which} {where}, and there are {found}.")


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


_SAMPLES = {"answer": _stratified_sample, "question": _whole_questions}
