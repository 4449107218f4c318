import itertools

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import asag
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.settings import GraderSettings
from asag.scale import SCORE_LEVELS, Scale, usual_step
from asag.training.fine_tuning import FineTuning
from asag.training.settings import TrialSettings

LABELS = Scale(labels=("poor", "fair", "good"), credits=(0, 0.5, 1), pass_mark=0.6)
POINTS = Scale(scored=True, step=1)


def lesson(scale):
    """The air earns nothing, the water half and the sun all, out of 2 or 6."""
    cases = itertools.product(enumerate(["air", "water", "sun"]), ["it is", "because of", "we see", "not"], [2, 6])
    rows = [
        {"answer": f"{start} the {thing}", "reference": "the sun", "question": f"Out of {most}?", "max_score": most}
        | ({"score": most * level / 2} if scale.scored else {"label": scale.labels[level]})
        for (level, thing), start, most in cases
    ]
    return asag.read_answers(pa.Table.from_pylist(rows), labels=None if scale.scored else list(scale.labels))


@pytest.fixture(scope="module", params=[LABELS, POINTS], ids=["labels", "points"])
def trained(request, tiny_model, tmp_path_factory):
    scale, folder = request.param, tmp_path_factory.mktemp("grader")
    grader = CrossEncoder.open(tiny_model(dropout=0.0), GraderSettings(precision="float32"), scale=scale)
    rows = lesson(scale).to_pylist()
    list(FineTuning(grader, rows, rows, TrialSettings(epochs=30, learning_rate=1e-2, batch_size=8, robust=False)))
    grader.save(folder)
    return asag.load_grader(folder, precision="float32"), lesson(scale), folder


def test_it_learns_partial_credit_with_a_maximum_for_each_question(trained):
    grader, answers, _ = trained
    grades = asag.grade(grader, answers)
    assert grades["predicted"] == answers["label"]
    assert grades["predicted_score"].to_pylist() == [0] * 8 + [1, 3] * 4 + [2, 6] * 4
    for chances in grades["probabilities"].to_pylist():
        assert (set(dict(chances)), sum(dict(chances).values())) == (set(grader.scale.labels), pytest.approx(1))


def test_the_explained_quantity_is_the_log_odds_of_the_expected_credit(trained):
    grader, answers, folder = trained
    text = AutoTokenizer.from_pretrained(folder)(answers["answer"][9].as_py(), "the sun", return_tensors="pt")
    chances = AutoModelForSequenceClassification.from_pretrained(folder)(**text).logits.softmax(1)[0]
    (row,) = asag.explain(grader, answers[9:10], "shap").to_pylist()
    assert row["target"] == "log_odds(credit)"
    assert row["output"] == pytest.approx((chances @ torch.linspace(0, 1, len(chances))).logit().item(), abs=1e-3)
    assert row["delta"] == pytest.approx(0, abs=1e-3)


def test_attacks_flip_what_passes_and_replace_what_fails(trained):
    grader, answers, _ = trained
    items = asag.attack(grader, answers, ["deny", "copy-question", "greedy-insertion"], queries=3).to_pylist()
    labels = {name: {it["label"] for it in items if it["attack"] == name} for name in {it["attack"] for it in items}}
    passing, failing = ({"correct"}, {"incorrect"}) if grader.scale.scored else ({"good"}, {"poor", "fair"})
    assert labels == {"deny": passing, "copy-question": failing, "greedy-insertion": failing}
    assert {it["expected"] for it in items if it["attack"] != "greedy-insertion"} == {grader.scale.labels[0]}


def test_a_blank_answer_gets_the_worst_grade(trained):
    grader, answers, _ = trained
    blank = pa.Table.from_pylist([answers.to_pylist()[0] | {"answer": " "}], answers.schema)
    (row,) = asag.grade(grader, blank, max_error=0.05).to_pylist()
    assert (row["predicted"], row["predicted_score"], row["needs_review"]) == (grader.scale.labels[0], 0, False)


def test_three_way_labels_start_from_the_nli_classes(tiny_model, course):
    three_way = Scale(labels=("incorrect", "contradictory", "correct"), credits=(0, 0, 1))
    graders = [
        CrossEncoder.open(tiny_model(), GraderSettings(precision="float32"), scale=it) for it in (None, three_way)
    ]
    two, three = ([score.log_odds for score in grader.score(course[:5].to_pylist())] for grader in graders)
    assert (three, three_way.explained) == (pytest.approx(two, abs=1e-5), "log_odds(correct)")


@settings(derandomize=True)
@given(share=st.floats(0, 1), most=st.floats(0.1, 100), step=st.sampled_from([0.25, 0.5, 1]))
def test_a_target_keeps_its_scores_mean_and_rounding_stays_within_half_a_step(share, most, step):
    scale = Scale(scored=True, step=step)
    target = scale.target({"score": share * most, "max_score": most})
    assert (sum(target), np.dot(target, SCORE_LEVELS)) == pytest.approx((1, share))
    assert 0 <= scale.rounded(share, most) <= 1
    assert abs(scale.rounded(share, most) - share) * most <= step / 2 + 1e-9


def test_the_step_is_the_coarsest_that_nearly_all_scores_keep_to():
    assert [usual_step(it) for it in ([0, 1, 3], [0.5, 2] * 10 + [0.38], [0.37, 0.11])] == [1, 0.5, None]
