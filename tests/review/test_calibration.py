import json
import shutil

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from scipy.special import softmax

import asag
from asag.data.peers import Peers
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


def reasons_and_notes(folder, answers, peers=None):
    grader = asag.load_grader(folder, precision="float32")
    grades = asag.grade(grader, answers, peers, max_error=0.05).to_pylist()
    found = thresholds(grader.calibration, ReviewSettings(max_error=0.05), Peers(peers or answers))
    assert all(grade["calibrated"] for grade in grades)
    return {"no-bound" in grade["review_reasons"] for grade in grades if grade["windows"]}, review_notes(
        found.to_pylist()
    )


def test_an_exam_of_only_some_seen_questions_gets_no_bound(calibrated):
    folder, answers = calibrated
    assert reasons_and_notes(folder, answers[:10], peers=answers)[0] == {False}
    unbounded, (_, seen, _) = reasons_and_notes(folder, answers[:10])
    assert (unbounded, "has only some" in seen, "asag mark" in seen) == ({True}, True, True)


@pytest.mark.parametrize(("role", "unbounded"), [("calibration", False), ("train", True)])
def test_a_stored_grader_that_trained_on_its_calibration_answers_gives_no_bound(calibrated, tmp_path, role, unbounded):
    folder, answers = shutil.copytree(calibrated[0], tmp_path / "model"), calibrated[1]
    (folder / "asag_roles.json").write_text(json.dumps(dict.fromkeys(range(len(answers)), role)))
    assert reasons_and_notes(folder, answers[:10], peers=answers)[0] == {unbounded}


def test_a_grader_that_has_also_seen_other_questions_is_calibrated_without_a_bound(calibrated):
    folder, answers = calibrated
    grader = asag.load_grader(folder)
    seen = calibrate(grader, answers[:40], grader.calibration.questions, peers=answers[:40]).seen
    assert (seen.temperature > 0, seen.wrong) == (True, [])


def test_a_bound_that_is_not_given_says_why_and_new_questions_never_get_one(course):
    def notes(right, wrong):
        held_out = HeldOut(temperature=1, certainty=[0.9] * (right + wrong), wrong=[True] * wrong + [False] * right)
        found = thresholds(Calibration(seen=held_out, unseen=held_out), ReviewSettings(max_error=0.05), Peers(course))
        return review_notes(found.to_pylist())

    assert "needs at least 5 more" in notes(40, 0)[0]
    assert stats.binom.cdf(20, 200, 0.14) < 0.1 < stats.binom.cdf(20, 200, 0.13)
    assert "can keep to is 0.14." in notes(180, 20)[0]
    (only,) = notes(1000, 0)
    assert (only.startswith("Every answer to new questions needs review"), "`asag mark`" in only) == (True, True)
