import pandas as pd
import pyarrow as pa
import pytest

import asag
from tests.rows import assert_same_rows

SWEEP = ["shuffle", "repeat-1x", "other-answer"]
CASES = {
    "grade": ({}, lambda grader, answers: asag.grade(grader, answers), "answer_id"),
    "explain": ({"methods": ["occlusion"]}, lambda *given: asag.explain(*given, "occlusion"), "answer_id"),
    "attack": ({"attacks": SWEEP}, lambda *given: asag.attack(*given, SWEEP), "item_id"),
}


def as_numpy(rows):
    """Ray Data's default form of a batch."""
    return {name: rows[name].to_numpy() for name in rows.column_names}


@pytest.mark.parametrize("handed", [lambda rows: rows, as_numpy, pa.Table.to_pandas], ids=["arrow", "numpy", "pandas"])
@pytest.mark.parametrize("stage", CASES)
def test_batches_through_the_steps_give_the_functions_rows_and_keep_own_columns(tiny_model, course, stage, handed):
    settings, function, key = CASES[stage]
    answers = course[:24]
    steps = asag.steps_for(stage, tiny_model(), peers=answers, precision="float32", **settings)
    own = answers.append_column("school", pa.array([f"of {name}" for name in answers["answer_id"].to_pylist()]))

    prepared = pa.concat_tables(steps.prepare(batch) for batch in (own[:7], own[7:7], own[7:]))
    rows = steps.finish(handed(steps.Model()(handed(prepared))))

    expected = function(asag.load_grader(tiny_model(), precision="float32"), answers)
    assert len(expected) >= len(answers)
    assert_same_rows(rows.select(expected.column_names), expected, key)
    assert rows["school"].to_pylist() == [f"of {name}" for name in rows["answer_id"].to_pylist()]


def test_an_own_column_with_a_results_name_is_kept_under_another():
    steps = asag.steps_for("attack", lambda rows: [0.5] * len(rows), attacks=["shuffle"])
    frame = pd.DataFrame({"answer": ["it is hot"], "reference": ["the sun"], "seed": ["mine"]})
    (row,) = steps.finish(steps.Model()(steps.prepare(frame))).to_pylist()
    assert (row["seed"], row["given_seed"]) == (0, "mine")


def test_own_columns_that_numpy_would_change_come_out_as_they_went_in():
    steps = asag.steps_for("grade", lambda rows: [0.5] * len(rows))
    own = pa.table({"student": [2**60 + 1, None], "at": pa.array([1, None], pa.timestamp("ns", "Asia/Tokyo"))})
    given = own.append_column("answer", [["it is hot", "it is cold"]]).append_column("reference", [["the sun"] * 2])
    rows = steps.finish(as_numpy(steps.Model()(as_numpy(steps.prepare(given)))))
    assert rows.select(own.column_names).equals(own)


def test_no_packed_rows_give_no_rows():
    steps = asag.steps_for("grade", lambda rows: [0.5] * len(rows))
    prepared = steps.prepare(pd.DataFrame({"answer": ["it is hot"], "reference": ["the sun"]}))
    assert len(steps.finish(steps.Model()(prepared[:0]))) == 0


@pytest.mark.parametrize(
    ("stage", "settings", "cause"),
    [
        ("train", {}, "grade"),
        ("attack", {"attacks": ["random-short"]}, "whole test set"),
        ("grade", {"seed": 1}, "seed"),
    ],
)
def test_what_cannot_work_is_refused(stage, settings, cause):
    with pytest.raises(asag.InputError, match=cause):
        asag.steps_for(stage, lambda rows: [], **settings)
