import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, f1_score, root_mean_squared_error

from asag.metrics import evaluate
from asag.scale import Scale
from tests.metrics.runs import LABEL, only, run_of

LEVELS = Scale(labels=("it's poor", "fair", "good", "best"), credits=(0, 0.3, 0.6, 1))
POINTS = Scale(scored=True, step=1)


def evaluated(rows, scale=None, **tables):
    rows = [{"answer_id": str(n), "question_id": f"q{n % 6}", "answer": "text"} | row for n, row in enumerate(rows)]
    return evaluate(run_of(answers=rows, grades=rows, **tables) | {"scale": (scale or Scale()).table()})


def noisy_pairs(count=90):
    random = np.random.default_rng(0)
    truth = random.integers(4, size=count)
    return truth, *((truth + random.integers(-2, 2, size=count)).clip(0, 3) for _ in range(2))


def assert_agrees(row, one, other):
    assert row["qwk"] == pytest.approx(cohen_kappa_score(one, other, weights="quadratic"))
    assert row["qwk_low"] < row["qwk"] < row["qwk_high"]
    assert row["pearson"] == pytest.approx(stats.pearsonr(one, other).statistic)
    assert (3 * row["rmse"], row["rmse_points"]) == pytest.approx([root_mean_squared_error(one, other)] * 2)
    assert (row["exact"], row["adjacent"]) == pytest.approx((np.mean(one == other), np.mean(abs(one - other) <= 1)))


def test_labels_agree_as_scikit_learn_says():
    truth, given, _ = noisy_pairs()
    rows = [{"label": LEVELS.labels[y], "predicted": LEVELS.labels[x]} for y, x in zip(truth, given, strict=True)]
    metrics = evaluated(rows, LEVELS)
    assert_agrees(only(metrics["score_agreement"]), truth, given)
    assert only(metrics["classification"], label="macro")["f1"] == pytest.approx(
        f1_score(truth, given, average="macro")
    )
    cell = only(metrics["confusion"], label="good", predicted="it's poor")
    assert cell["answers"] == np.sum((truth == 2) & (given == 0))


def test_two_peoples_agreement_stands_beside_the_graders():
    first, second, given = noisy_pairs()
    shared = {"label": "correct", "predicted": "correct", "max_score": 3}
    rows = [
        shared | {"score": one, "human_scores": [one, other], "predicted_score": ours}
        for one, other, ours in zip(first, second, given, strict=True)
    ]
    table = evaluated(rows, POINTS)["score_agreement"]
    assert_agrees(only(table, pair="model"), first, given)
    assert_agrees(only(table, pair="two people"), first, second)
    assert_agrees(only(table, pair="model and one person"), np.r_[first, second], np.r_[given, given])


def test_scores_that_never_vary_give_undefined_figures_and_no_error():
    row = {
        "label": "correct",
        "predicted": "correct",
        "max_score": 3,
        "score": 1,
        "predicted_score": 1,
        "credit": 1 / 3,
    }
    metrics = evaluated([row] * 12, Scale(scored=True))
    figures = only(metrics["score_agreement"])
    assert [figures[name] for name in ("qwk", "pearson", "rmse", "exact", "adjacent")] == [None, None, 0, 1, None]
    assert only(metrics["fairness"], by="length")["smd"] is None


def graded(codes, **columns):
    return [{"label": LABEL[code[0]], "predicted": LABEL[code[1]]} | columns for code in codes.split()]


def test_each_groups_errors_are_told_apart():
    favoured = graded("cc cc ic ii", group="a", question_id="q", answer="one two three")
    table = evaluated(favoured + graded("cc ci ii ii", group="b", question_id="q"))["fairness"]
    spread = np.std([1] * 4 + [0] * 4, ddof=1)
    figures = ("accuracy", "false_accepts", "false_rejects", "smd")
    assert [only(table, value="a")[name] for name in figures] == pytest.approx([0.75, 0.5, 0, 0.25 / spread])
    assert [only(table, value="b")[name] for name in figures] == pytest.approx([0.75, 0, 0.5, -0.25 / spread])
    assert only(table, value="3 words")["false_accepts"] == 0.5
    whole = only(table, by="question")
    assert (whole["accuracy_low"], whole["accuracy_high"]) == pytest.approx(
        stats.binomtest(6, 8).proportion_ci(method="wilson")
    )


def test_calibration_error_and_what_a_threshold_leaves():
    shared = {"windows": 1, "seen_question": True}
    sure = graded("cc " * 9 + "ci", raw_confidence=0.99, confidence=0.9, **shared)
    doubtful = graded("cc ci " * 5, raw_confidence=0.8, confidence=0.6, review_reasons=["uncertain"], **shared)
    sure[0]["review_reasons"] = ["repeated-text"]
    limits = [{"seen_question": True, "max_error": 0.2, "held_out": 99, "threshold": 0.8}]
    metrics = evaluated(sure + doubtful, thresholds=limits)
    calibration, review = only(metrics["calibration"]), only(metrics["review"])
    assert (calibration["error_before"], calibration["error_after"]) == pytest.approx(((0.09 + 0.3) / 2, 0.1 / 2))
    assert (review["share"], review["error"]) == pytest.approx((9 / 20, 1 / 9))
    assert [only(metrics["review_curve"], share=share)["error"] for share in (0.5, 1)] == pytest.approx([0.1, 0.3])


def test_people_who_give_whole_points_are_adjacent_at_one_point():
    row = {"label": "correct", "predicted": "correct", "max_score": 5, "score": 3.5, "human_scores": [3, 4]}
    table = evaluated([row | {"predicted_score": 3.5}], Scale(scored=True, step=0.5))["score_agreement"]
    assert [only(table, pair="two people")[name] for name in ("exact", "adjacent")] == [0, 1]


def test_a_small_group_with_no_error_is_not_certain():
    row = only(evaluated(graded("cc " * 6, group="few"))["fairness"], by="group")
    assert (row["questions"], row["accuracy"], row["accuracy_low"] < 0.7) == (6, 1, True)
