"""Calibration as a task on a worker, once the grader has been chosen."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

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


def calibrate_model(
    run: RunFolder, model: str, recipe: Recipe, earlier: Calibration, kept_from_twin: Sequence[str] = ()
) -> Calibration:
    """`earlier` is that of the model which training began from, whose questions stay seen.

    With `kept_from_twin`, `model` is the twin, and the result is for the grader that also trained on those answers.
    """
    trained_on, is_kept = answers_in_role(run, TRAIN), _is_among(kept_from_twin)
    questions, of_model = (earlier.questions | _questions(it) for it in (trained_on, trained_on.filter(~is_kept)))
    if not (kept_from_twin or len(answers_in_role(run, CALIBRATION))):
        return Calibration(questions=questions)
    placement = place(recipe.cluster, 1)
    arguments = (run, model, recipe.grader, placement, of_model, kept_from_twin)
    (calibration,) = run_on_workers(placement, _calibrate_on_worker, [arguments])
    return calibration.model_copy(update={"questions": questions})


def _calibrate_on_worker(
    run: RunFolder,
    model: str,
    settings: GraderSettings,
    placement: Placement,
    questions: set[str],
    kept_from_twin: Sequence[str],
) -> Calibration:
    grader = open_grader(run, model, settings, placement)
    grader.network.freeze()
    held_out = [answers_in_role(run, CALIBRATION), answers_in_role(run, TRAIN).filter(_is_among(kept_from_twin))]
    return calibrate(grader, pa.concat_tables(held_out), questions, peers=read_all_answers(run))


def _is_among(answer_ids: Sequence[str]) -> pc.Expression:
    return pc.field("answer_id").isin(pa.array(answer_ids, pa.string()))


def _questions(answers: pa.Table) -> set[str]:
    return set(map(question_key, answers.select(["question", "references"]).to_pylist()))
