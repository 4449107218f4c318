"""Calibration as a task on a worker, once the grader has been chosen."""

from asag.engine.cluster.placement import Placement, place
from asag.engine.health import run_on_workers
from asag.engine.train.worker import open_grader
from asag.grader.calibration import Calibration, question_key
from asag.grader.settings import GraderSettings
from asag.recipe import Recipe
from asag.review.calibrating import calibrate
from asag.runs.answers import answers_in_role, read_all_answers
from asag.runs.folder import RunFolder
from asag.tables import CALIBRATION, TRAIN


def calibrate_model(run: RunFolder, model: str, recipe: Recipe, earlier: Calibration) -> Calibration:
    """`earlier` is that of the model which training began from, whose questions stay seen."""
    trained_on = answers_in_role(run, TRAIN).select(["question", "references"])
    questions = earlier.questions.union(map(question_key, trained_on.to_pylist()))
    if not len(answers_in_role(run, CALIBRATION)):
        return Calibration(questions=questions)
    placement = place(recipe.cluster, 1)
    (calibration,) = run_on_workers(placement, _on_worker, [(run, model, recipe.grader, placement, questions)])
    return calibration


def _on_worker(
    run: RunFolder, model: str, settings: GraderSettings, placement: Placement, questions: set[str]
) -> Calibration:
    grader = open_grader(run, model, settings, placement)
    grader.network.freeze()
    return calibrate(grader, answers_in_role(run, CALIBRATION), questions, peers=read_all_answers(run))
