"""Which answers train the grader, which choose among its versions, which calibrate it, and which are kept from all."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import pyarrow as pa

from asag.draws import digest
from asag.errors import InputError
from asag.grader.calibration import FEWEST_QUESTIONS, FEWEST_TO_CALIBRATE
from asag.scale import Scale
from asag.tables import CALIBRATION, DEV, ROLES, TEST, TRAIN, TRAINING_ROLES, Row
from asag.training.settings import TrainSettings

MIN_ANSWERS_OF_A_LABEL = 4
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
    share = 0 if any(row["split"] == CALIBRATION for row in rows) else settings.calibration_share
    # Whole questions go first, so that no dev answer is to one of them. Those held out before stay so.
    before = [row for row in rows if row["answer_id"] in kept]
    known = {row["question_id"] for row in before}
    held_out = known - {row["question_id"] for row in before if kept[row["answer_id"]] != CALIBRATION}
    roles |= {row["answer_id"]: CALIBRATION for row in free(new) if row["question_id"] in held_out}
    fresh = [row for row in free(new) if row["question_id"] not in known]
    if round(share * len({row["question_id"] for row in fresh})) >= (1 if held_out else FEWEST_QUESTIONS):
        roles |= dict.fromkeys(_whole_questions(fresh, share, CALIBRATION), CALIBRATION)
    if DEV not in roles.values():
        roles |= dict.fromkeys(_SAMPLES[settings.dev_by](free(new) or free(rows), settings.dev_share, DEV), DEV)
    if round(share * len(free(new))) >= (1 if CALIBRATION in kept.values() else FEWEST_TO_CALIBRATE):
        roles |= dict.fromkeys(_sample([row["answer_id"] for row in free(new)], share, CALIBRATION), CALIBRATION)
    _require_contrast(free(rows), scale, 1, "left to train on")
    return pa.table([sorted(roles), [roles[answer_id] for answer_id in sorted(roles)]], schema=ROLES)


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
