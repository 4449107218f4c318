"""Calibrating a trained grader on answers that neither trained nor chose it."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from asag.data.peers import Peers
from asag.grader.calibration import FEWEST_TO_CALIBRATE, Calibration, HeldOut
from asag.grader.interface import ScoringGrader
from asag.review.grades import grade
from asag.tables import ANSWERS, Row

_TEMPERATURES = (0.25, 25.0)


def calibrate(grader: ScoringGrader, answers: pa.Table, trained_on: Iterable[str], peers: pa.Table) -> Calibration:
    """`trained_on` are the keys of the questions that the grader has seen. `peers` is the whole table of answers."""
    calibration = Calibration(questions=set(trained_on))
    rows = [row for row in answers.to_pylist() if row["answer"].strip()]
    seen, unseen = ([row for row in rows if calibration.has_seen(row) == kind] for kind in (True, False))
    calibration.seen, calibration.unseen = _held_out(grader, seen, peers), _held_out(grader, unseen, peers)
    # After further training on other questions, these answers are no sample of all those that the grader has seen.
    return calibration if calibration.are_all_in(Peers(peers)) else calibration.without_bound()


def _held_out(grader: ScoringGrader, rows: list[Row], peers: pa.Table) -> HeldOut:
    scores, scale = grader.score(rows), grader.scale
    temperature = None
    if len(rows) >= FEWEST_TO_CALIBRATE:
        temperature = fit_temperature(np.array([it.logits for it in scores]), np.array(list(map(scale.target, rows))))
    # The bound is on the answers that are graded alone, which those that a safeguard stops never are.
    flags = grade(grader, pa.Table.from_pylist(rows, ANSWERS), peers)["needs_review"].to_pylist()
    kept = [(row, score) for row, score, flagged in zip(rows, scores, flags, strict=True) if not flagged]
    return HeldOut(
        temperature=temperature,
        certainty=[score.raw_confidence for _, score in kept],
        wrong=[scale.is_wrong(row, score.predicted, score.credit) for row, score in kept],
    )


def fit_temperature(logits: np.ndarray, targets: np.ndarray) -> float:
    """The divisor of the logits with the least cross-entropy (Guo et al. 2017). It changes no grade."""

    def loss(log_temperature: float) -> float:
        return float(-(targets * log_softmax(logits / np.exp(log_temperature), axis=1)).sum())

    return float(np.exp(minimize_scalar(loss, bounds=np.log(_TEMPERATURES), method="bounded").x))
