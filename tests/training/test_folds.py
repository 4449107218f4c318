import random
from collections import Counter

import pyarrow as pa
import pytest

import asag
from asag.training.folds import assign_folds
from asag.training.settings import TrainSettings


def answers(seed, questions=12):
    draws = random.Random(seed)
    return [
        {
            "answer_id": str(number),
            "question_id": str(draws.randrange(questions)),
            "split": draws.choice(["train", "train", "dev", "calibration", "test"]),
            "label": draws.choice(["correct", "incorrect", "incorrect"]),
        }
        for number in range(draws.randint(150, 400))
    ]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("by", ["answer", "question"])
def test_every_answer_outside_the_test_set_is_in_one_fold_whatever_the_order(seed, by):
    rows, settings = answers(seed), TrainSettings(folds=4, folds_by=by)
    folds = assign_folds(pa.Table.from_pylist(rows), settings)

    assert folds == assign_folds(pa.Table.from_pylist(rows[::-1]), settings)
    used = [row for row in rows if row["split"] != "test"]
    assert (set(folds), set(folds.values())) == ({row["answer_id"] for row in used}, {1, 2, 3, 4})
    if by == "question":
        assert len({(row["question_id"], folds[row["answer_id"]]) for row in used}) == 12
    else:
        sizes = Counter(folds[row["answer_id"]] for row in used if row["label"] == "correct").values()
        assert max(sizes) - min(sizes) <= 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"folds": 5}, "only 3 graded questions"), ({"folds": 2, "early_stopping": True}, "same trials")],
)
def test_folds_that_cannot_be_fair_are_refused(settings, cause):
    with pytest.raises(asag.InputError, match=cause):
        assign_folds(pa.Table.from_pylist(answers(0, questions=3)), TrainSettings(**settings))
