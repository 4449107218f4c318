"""How often the bound of `review.max_error` fails on real answers, over many random calibration sets."""

from itertools import product

import numpy as np

from asag.review.bound import find_threshold
from asag.runs.database import connect
from asag.runs.folder import RunFolder
from benchmarks.bench import Bench, Figures

_GRADES = """
    SELECT raw_confidence, wrong, question_id, split FROM judged_grades
    WHERE independent AND windows > 0 AND NOT safeguarded ORDER BY answer_id
"""
# About what `fast` holds out of SciEntsBank.
_ANSWERS, _QUESTIONS = 400, 14
_SPLITS, _CONFIDENCE = 1000, 0.9
_CASES = {
    "seen questions": ("unseen-answers", "unseen-answers"),
    "new questions": ("unseen-domains", "unseen-domains"),
    "new questions of another domain": ("unseen-questions", "unseen-domains"),
}


def calibrated_bound(bench: Bench) -> Figures:
    """`--model` must be a run that graded SciEntsBank's test sets. Each set stands for all answers of its kind."""
    with connect(RunFolder(bench.model).datasets()) as database:
        certainty, wrong, questions, sets = database.sql(_GRADES).fetchnumpy().values()
    draws, figures = np.random.default_rng(0), []
    for (case, (source, target)), max_error in product(_CASES.items(), (0.05, 0.1, 0.15)):
        pool, errors = np.flatnonzero(sets == source), []
        by_question = [pool[questions[pool] == name] for name in np.unique(questions[pool])]
        for _ in range(bench.size(_SPLITS)):
            chosen, clusters = draws.choice(pool, _ANSWERS), None
            if source != "unseen-answers":
                parts = [by_question[place] for place in draws.integers(len(by_question), size=_QUESTIONS)]
                chosen, clusters = np.concatenate(parts), np.repeat(range(_QUESTIONS), list(map(len, parts)))
            threshold = find_threshold(certainty[chosen], wrong[chosen].astype(float), clusters, max_error, _CONFIDENCE)
            if threshold is not None and (alone := (sets == target) & (certainty > threshold)).any():
                errors.append(wrong[alone].mean())
        failures = sum(error > max_error for error in errors)
        figures.append(
            {"case": case, "max_error": max_error, "gave_a_threshold": len(errors) / bench.size(_SPLITS)}
            | {"failed": failures / bench.size(_SPLITS), "error_when_given": np.mean(errors) if errors else None}
        )
    return figures
