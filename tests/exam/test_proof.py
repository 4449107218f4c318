"""The proof and the estimates, on exams that are made to break them."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit

import asag
from asag.exam.learning.doubt import Doubt
from asag.exam.learning.estimate import FEWEST_MARKS
from asag.metrics.marking import marking_notes
from benchmarks.marking_proof import TRICKY_CASES, on_the_page
from benchmarks.tricky_exams import TRICKS, tricky_exam
from tests.exam.exams import finish, indifferent, label_of, made_up_exam

ESTIMATES = ("error", "error_low", "error_high", "total_error", "marks_left")


def unmarked(rows):
    return pa.Table.from_pylist(rows).drop_columns("label")


@pytest.mark.usefixtures("without_ray")
@pytest.mark.parametrize(("trick", "habit"), TRICKY_CASES)
def test_the_proof_holds_on_the_page(trick, habit):
    found = on_the_page(tricky_exam(TRICKS[trick], 20), habit, seed=0)
    assert found["proven"]
    assert found["wrong"] <= found["bound"] <= 0.05


@pytest.mark.parametrize(("right", "wrong"), [("CO", "Co"), ("-5", "5"), ("5 MW", "5 mW"), ("[0, 1)", "(0, 1]")])
def test_a_dozen_marks_teach_that_a_detail_matters(right, wrong):
    question = TRICKS["case"][0]._replace(right=[right], wrong=[wrong])
    rows = tricky_exam([question, question], 80)[:80]
    marking, truth = asag.start_marking(indifferent, unmarked(rows)), {row["answer_id"]: row["label"] for row in rows}
    for _ in range(12):
        marking.mark(name := marking.next(), truth[name])
    assert marking.grades()["grade"].to_pylist() == list(truth.values())


def test_a_mark_teaches_the_guess_of_a_text_that_differs_in_case_and_punctuation():
    texts = ["The wire is cut.", "the  WIRE is cut", "The bulb is too old.", "the bulb is too old!"]
    rows = [{"answer_id": str(place), "question": "Why?", "answer": text} for place, text in enumerate(texts)]
    marking = asag.start_marking(indifferent, pa.Table.from_pylist(rows))
    marking.mark("0", "correct")
    marking.mark("2", "incorrect")
    found = [(row["grade"], row["graded_by"]) for row in marking.grades().to_pylist()]
    assert found[1::2] == [("correct", "model"), ("incorrect", "model")]


@pytest.mark.parametrize("confidence", [0.9, None])
def test_no_estimate_is_shown_before_the_marks_support_one(confidence):
    answers, credits = made_up_exam()
    marking = asag.start_marking(indifferent, answers, confidence=confidence)
    for _ in range(FEWEST_MARKS):
        progress = marking.progress()
        assert [progress[name] for name in ESTIMATES] == [None] * len(ESTIMATES)
        assert "too few marks" in " ".join(marking_notes(progress))
        marking.mark(name := marking.next(), label_of(credits[name]))
    assert None not in [marking.progress()[name] for name in ESTIMATES]


def test_a_class_that_is_marked_in_full_has_no_error_however_few_its_marks():
    answers, credits = made_up_exam(2)
    marking = asag.start_marking(indifferent, answers, confidence=None)
    finish(marking, lambda name: label_of(credits[name]))
    assert [marking.progress()[name] for name in ESTIMATES] == [0] * len(ESTIMATES)


def test_without_a_proof_it_goes_on_until_the_whole_range_is_within_the_limit():
    rows = tricky_exam(TRICKS["negations"], 100)
    marking, truth = (
        asag.start_marking(indifferent, unmarked(rows), confidence=None),
        {row["answer_id"]: row["label"] for row in rows},
    )
    finish(marking, truth.get)
    progress, wrong = marking.progress(), np.not_equal(marking.grades()["grade"].to_pylist(), list(truth.values()))
    assert wrong.mean() <= progress["error_high"] <= 0.05
    assert progress["marked"] < len(rows)


@pytest.mark.parametrize("was_wrong", [True, False])
def test_an_outcome_moves_the_doubt_as_bayes_rule_does(was_wrong):
    before, margin = Doubt(), 0.7
    heights = np.random.default_rng(0).multivariate_normal(before.heights, before.covariance, 100_000)
    likelihood = expit(heights[:, -1] if was_wrong else -heights[:, -1])
    assert before.after(margin, was_wrong).heights == pytest.approx(np.average(heights, 0, likelihood), abs=0.02)
