"""Each fold's answers, graded by the best of the trials that never saw them."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from asag.engine.health import run_on_workers
from asag.engine.train.trial import TrialPlan
from asag.engine.train.worker import open_grader
from asag.errors import JobError
from asag.grader.calibration import Calibration, question_key
from asag.review.grades import grade
from asag.runs.answers import read_all_answers
from asag.tables import OUT_OF_FOLD, TRAIN
from asag.training.settings import FOLD, split_trial


def grade_out_of_fold(plan: TrialPlan, candidates: list[dict[str, Any]], folds: dict[str, int]) -> pa.Table:
    """`candidates` stand best first."""
    calls = []
    for fold in sorted(set(folds.values())):
        best = next((it for it in candidates if it["values"].get(FOLD) == fold), None)
        if best is None:
            raise JobError(f"No trial of fold {fold} gave a grader. Lower train.learning_rate.")
        calls.append((plan, best["model"], best["values"], [it for it in folds if folds[it] == fold]))
    return pa.concat_tables(run_on_workers(plan.placement, _grade_on_worker, calls))


def _grade_on_worker(plan: TrialPlan, model: str, values: dict[str, Any], held_out: list[str]) -> pa.Table:
    settings, _ = split_trial(values)
    grader = open_grader(plan.run, model, settings, plan.placement)
    grader.network.freeze()
    answers, is_held_out = read_all_answers(plan.run), pc.field("answer_id").isin(held_out)
    trained_on = answers.filter(~is_held_out & (pc.field("split") == TRAIN)).select(["question", "references"])
    grader.calibration = Calibration(questions=set(map(question_key, trained_on.to_pylist())))
    grades = grade(grader, answers.filter(is_held_out), answers)
    return grades.append_column(OUT_OF_FOLD.field(FOLD), pa.array([values[FOLD]] * len(grades), pa.int32()))
