import pytest
from scipy.stats import ttest_1samp

from asag.metrics import evaluate
from tests.metrics.runs import only, run_of

COLUMNS = (
    "answer_id",
    "method",
    "variant",
    "word_comprehensiveness",
    "word_sufficiency",
    "delta",
    "evaluations",
    "capped",
)
ATTRIBUTIONS = [
    dict(zip(COLUMNS, row, strict=True))
    for row in [
        ("a", "ig", "default", 0.6, 0.3, -0.5, 16, False),
        ("b", "ig", "default", 0.8, 0.3, 0.1, 32, False),
        ("c", "ig", "default", None, None, -0.2, 72, True),
        ("a", "ig", "baseline=pad", None, None, None, 8, None),
        *((answer, "shap", "default", 0.6, 0.1, 0.0, 100, False) for answer in "ab"),
        *((answer, "random", "default", 0.1, 0.4, None, 0, False) for answer in "ab"),
    ]
]
TIMINGS = [
    {"stage": "explain", "name": "ig", "variant": "default", "rows": 1, "seconds": 4.0},
    {"stage": "explain", "name": "ig", "variant": "default", "rows": 2, "seconds": 2.0},
    {"stage": "attack", "name": "ig", "variant": "default", "rows": 1, "seconds": 99.0},
]


@pytest.fixture(scope="module")
def table():
    return evaluate(run_of(answers=[], attributions=ATTRIBUTIONS, timings=TIMINGS))["faithfulness"]


def test_methods_rank_by_comprehensiveness_minus_sufficiency_with_the_unmeasured_last(table):
    assert [(row["rank"], row["method"], row["faithfulness"], row["floor"]) for row in table.to_pylist()] == [
        (1, "shap", pytest.approx(0.5), False),
        (2, "ig", pytest.approx(0.4), False),
        (3, "random", pytest.approx(-0.3), True),
        (None, "ig", None, False),
    ]


def test_faithfulness_has_students_interval_within_what_is_possible(table):
    row = only(table, method="ig", variant="default")
    expected = (ttest_1samp([0.3, 0.5], 0).confidence_interval().low, 1)
    assert (row["faithfulness_low"], row["faithfulness_high"]) == pytest.approx(expected)


def test_cost_and_convergence_cover_every_answer(table):
    row = only(table, method="ig", variant="default")
    names = ("answers", "measured", "evaluations", "seconds_per_answer", "median_abs_delta", "capped")
    assert [row[name] for name in names] == pytest.approx([3, 2, 40, 2, 0.2, 1 / 3])
    assert only(table, variant="baseline=pad")["seconds_per_answer"] is None


def test_methods_are_compared_on_the_answers_that_all_explained():
    rows = [
        {
            "answer_id": answer,
            "method": method,
            "variant": "default",
            "word_comprehensiveness": fall,
            "word_sufficiency": 0.0,
        }
        for answer, method, fall in [("a", "ig", 0.1), ("b", "ig", 0.9), ("a", "shap", 0.2)]
    ]
    ranked = evaluate(run_of(answers=[], attributions=rows))["faithfulness"].to_pylist()
    assert [(row["method"], row["measured"], row["faithfulness"]) for row in ranked] == [
        ("shap", 1, 0.2),
        ("ig", 1, 0.1),
    ]
