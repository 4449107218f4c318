"""How often the bound of `review.max_error` fails on real answers, over many random calibration sets."""

import numpy as np

from asag.review.bound import find_threshold
from asag.runs.database import connect
from asag.runs.folder import RunFolder
from benchmarks.bench import Bench, Figures

_GRADES = """
    SELECT raw_confidence, wrong FROM judged_grades
    WHERE split = 'unseen-answers' AND independent AND windows > 0 AND NOT safeguarded ORDER BY answer_id
"""
# About what `fast` holds out of SciEntsBank.
_ANSWERS = 400
_SPLITS, _CONFIDENCE = 1000, 0.9


def calibrated_bound(bench: Bench) -> Figures:
    """`--model` must be a run that graded SciEntsBank's unseen answers, which stand for all to its questions."""
    with connect(RunFolder(bench.model).datasets()) as database:
        certainty, wrong = database.sql(_GRADES).fetchnumpy().values()
    draws, figures, splits = np.random.default_rng(0), [], bench.size(_SPLITS)
    for max_error in (0.05, 0.1, 0.15):
        samples = draws.integers(len(wrong), size=(splits, _ANSWERS))
        found = (find_threshold(certainty[it], wrong[it], max_error, _CONFIDENCE) for it in samples)
        errors = [wrong[certainty > threshold].mean() for threshold in found if threshold is not None]
        failures = sum(error > max_error for error in errors)
        figures.append(
            {"max_error": max_error, "gave_a_threshold": len(errors) / splits, "failed": failures / splits}
            | {"error_when_given": np.mean(errors) if errors else None}
        )
    return figures
