import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from scipy.special import softmax

import asag
from asag.grader.calibration import Calibration, HeldOut, question_key
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.settings import GraderSettings
from asag.review.calibrating import calibrate, fit_temperature
from asag.review.notes import review_notes
from asag.review.thresholds import ReviewSettings, thresholds


def test_the_temperature_undoes_a_known_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(size=(20000, 3))
    assert fit_temperature(3 * logits, random.multinomial(1, softmax(logits, axis=1))) == pytest.approx(3, rel=0.05)


@pytest.fixture(scope="module")
def calibrated(tiny_model, course, tmp_path_factory):
    """A grader that is right exactly where it is surest, and has seen every question but the last one's."""
    folder, grader = (
        tmp_path_factory.mktemp("calibrated"),
        CrossEncoder.open(tiny_model(), GraderSettings(precision="float32")),
    )
    rows = course.to_pylist()
    scores = grader.score(rows)
    middle = np.median([score.raw_confidence for score in scores])
    for row, score in zip(rows, scores, strict=True):
        row["label"] = "correct" if score.passes == (score.raw_confidence > middle) else "incorrect"
    answers, seen = pa.Table.from_pylist(rows, course.schema), set(map(question_key, rows)) - {question_key(rows[-1])}
    grader.save(folder)
    calibrate(grader, answers[:-10], seen, peers=answers).save(folder)
    return folder, answers


def test_only_sure_answers_to_seen_questions_are_graded_alone(calibrated):
    folder, answers = calibrated
    grades = asag.grade(asag.load_grader(folder, precision="float32"), answers, max_error=0.05).to_pylist()
    pairs = list(zip(grades, answers.to_pylist(), strict=True))
    alone = [grade["predicted"] == row["label"] for grade, row in pairs if not grade["needs_review"]]
    assert len(alone) > 0.4 * len(answers)
    assert np.mean(alone) >= 0.95
    new = [
        grade for grade, row in pairs if row["question_id"] == answers["question_id"][-1].as_py() and grade["windows"]
    ]
    assert {(it["seen_question"], it["calibrated"], it["review_reasons"][-1]) for it in new} == {
        (False, False, "no-bound")
    }


def test_calibration_changes_probabilities_and_no_grade(calibrated, tiny_model):
    folder, answers = calibrated
    after, before = (
        asag.grade(asag.load_grader(it, precision="float32"), answers[:50]) for it in (folder, tiny_model())
    )
    assert (after["predicted"], after["raw_confidence"]) == (before["predicted"], before["confidence"])
    assert after["probability"] != before["probability"]


def test_a_grader_that_reads_in_another_way_is_not_calibrated(calibrated):
    folder, answers = calibrated
    assert not any(asag.grade(asag.load_grader(folder, inputs="both"), answers[:5])["calibrated"].to_pylist())


def test_too_few_answers_for_a_bound_are_counted(calibrated):
    calibration = asag.load_grader(calibrated[0]).calibration
    uncalibrated, unbounded = review_notes(thresholds(calibration, ReviewSettings(max_error=0.05)).to_pylist())
    assert "never calibrated for new questions" in uncalibrated
    assert "needs at least 45 more" in unbounded


def test_a_bound_that_cannot_be_kept_names_the_least_that_can():
    held = HeldOut(temperature=1, certainty=[0.9] * 200, wrong=[True] * 20 + [False] * 180)
    seen = [
        row for row in thresholds(Calibration(seen=held), ReviewSettings(max_error=0.05)).to_pylist() if row["held_out"]
    ]
    assert stats.binom.cdf(20, 200, 0.14) < 0.1 < stats.binom.cdf(20, 200, 0.13)
    assert review_notes(seen)[0].endswith("can keep to is 0.14.")
