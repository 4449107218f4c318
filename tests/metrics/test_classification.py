import random

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from asag.metrics import evaluate
from tests.metrics.runs import LABEL, only, run_of

LABELS = ["correct", "incorrect"]


def graded(labels, grades, questions=None, splits=None, **others):
    answers = [
        {
            "answer_id": str(index),
            "question_id": questions[index] if questions else "q",
            "split": splits[index] if splits else None,
            "label": LABEL[label],
        }
        for index, label in enumerate(labels)
    ]
    rows = [{"answer_id": str(index), "predicted": LABEL[grade]} for index, grade in enumerate(grades)]
    return evaluate(run_of(answers=answers, grades=rows, **others))


@pytest.mark.parametrize(
    ("labels", "grades"),
    [
        (random.Random(1).choices("cii", k=80), random.Random(2).choices("cci", k=80)),
        ("ccii", "iiii"),
        ("iiii", "ciii"),
        ("ccc", "ccc"),
    ],
    ids=["mixed", "never graded correct", "never labelled correct", "one label only"],
)
def test_figures_equal_scikit_learn_and_are_null_where_it_is_undefined(labels, grades):
    metrics = graded(labels, grades)
    truth, predicted = [LABEL[label] for label in labels], [LABEL[grade] for grade in grades]
    for name in [*LABELS, "micro", "macro"]:
        chosen = {"labels": [name], "average": "macro"} if name in LABELS else {"labels": LABELS, "average": name}
        expected = precision_recall_fscore_support(truth, predicted, zero_division=np.nan, **chosen)[:3]
        row = only(metrics["classification"], label=name)
        assert [row["precision"], row["recall"], row["f1"]] == [
            None if np.isnan(value) else pytest.approx(value) for value in expected
        ]
        assert row["support"] == (truth.count(name) if name in LABELS else len(truth))
    cells = [[only(metrics["confusion"], label=a, predicted=b)["answers"] for b in LABELS] for a in LABELS]
    assert cells == confusion_matrix(truth, predicted, labels=LABELS).tolist()


def test_a_role_outranks_the_split_and_train_and_dev_are_not_independent():
    roles = [{"answer_id": "1", "role": "dev"}, {"answer_id": "2", "role": "test"}]
    table = graded("ccccc", "ccccc", splits=["train", "train", None, None, "unseen-answers"], roles=roles)
    sets = {row["split"]: (row["independent"], row["support"]) for row in table["classification"].to_pylist()}
    assert sets == {
        "train": (False, 1),
        "dev": (False, 1),
        "test": (True, 1),
        "all": (True, 1),
        "unseen-answers": (True, 1),
    }


def test_unlabelled_answers_are_left_out():
    row = only(graded("ci--", "cici")["classification"], label="micro")
    assert (row["support"], row["f1"]) == (2, 1)
    assert graded("--", "ci") == {}


def test_the_interval_resamples_questions_and_not_answers():
    # One question is graded all right and one all wrong, so a quarter of the draws score 0 and a quarter 1.
    table = graded("ci" * 100, "ci" * 50 + "ic" * 50, questions="a" * 100 + "b" * 100)["classification"]
    row = only(table, label="macro")
    assert (row["f1_low"], row["f1"], row["f1_high"], row["questions"]) == (0, 0.5, 1, 2)


def test_one_question_gives_no_interval():
    row = only(graded("ccii", "ciii")["classification"], label="macro")
    assert (row["f1_low"], row["f1_high"]) == (None, None)
