import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from asag.data import as_answers, read_answers
from asag.errors import InputError
from asag.scale import Scale
from asag.tables import ANSWERS

PLAIN = {"question": ["Why?"] * 3, "reference": ["Heat."] * 3, "answer": ["warmth", "cold", "warmth"]}
FORMS = {
    "table": lambda table: table,
    "batch": lambda table: table.to_batches()[0],
    "frame": lambda table: table.to_pandas(),
    "frame with NA": lambda table: table.to_pandas().convert_dtypes(),
    "lists": lambda table: table.to_pydict(),
    "arrays": lambda table: {name: table[name].to_numpy() for name in table.column_names},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_plain_table_in_any_form_is_read_as_read_answers_reads_it(form):
    table = pa.table(PLAIN | {"score": [2, None, 0], "max_score": [2, 2, 2], "student": ["a", None, "c"]})
    answers = as_answers(FORMS[form](table))
    assert answers["label"].to_pylist() == ["correct", None, "incorrect"]
    assert answers == read_answers(table) == read_answers(FORMS[form](table))


@pytest.mark.parametrize("form", FORMS)
def test_our_own_columns_pass_through_unchecked(form):
    row = {"answer_id": "same", "question_id": "q", "references": ["Heat."], "answer": " warmth", "label": "fair"}
    marked = {"attempt": 2, "human_rationales": [{"start": 1, "end": 3}], "human_scores": [1.0], "score": 1.0}
    answers = pa.Table.from_pylist([row, row | marked], ANSWERS)
    assert as_answers(FORMS[form](answers.append_column("mine", pa.array([1, 2])))) == answers
    assert as_answers(FORMS[form](answers.select(list(row))))[0:1] == answers[0:1]


@pytest.mark.parametrize("empty", [{}, pd.DataFrame(), pa.table({}), pa.table(PLAIN)[:0], {"answer": np.array([])}])
def test_no_rows_give_no_answers(empty):
    assert as_answers(empty) == ANSWERS.empty_table()


def test_no_grade_is_refused_for_its_scale():
    scale = Scale(labels=("poor", "fair", "good"), credits=(0, 0.5, 1))
    labelled = PLAIN | {"label": ["Good", "superb", None], "score": [3, 4, 1]}
    assert as_answers(labelled, scale)["label"].to_pylist() == ["good", "superb", None]
    assert as_answers(labelled)["label"].to_pylist() == ["Good", "superb", None]
    assert as_answers(PLAIN | {"grade": ["B", "yes", "n/a"]})["label"].to_pylist() == ["B", "correct", None]
    scored = PLAIN | {"score": [3, 4, 1], "max_score": [4, 4, 4]}
    assert as_answers(scored, Scale(pass_mark=0.8))["label"].to_pylist() == ["incorrect", "correct", "incorrect"]


def test_no_row_is_taken_for_a_total():
    assert as_answers({"question": ["Why?", "Sum"], "answer": ["heat", "5"]})["answer"].to_pylist() == ["heat", "5"]


def test_a_frame_may_mix_types_and_keep_its_ids_in_the_index():
    frame = pd.DataFrame(PLAIN | {"answer": ["five", 5, pd.NA], "id": [7, 8, 9]}).set_index("id")
    assert as_answers(frame).select(["answer_id", "answer"]).to_pydict() == {
        "answer_id": ["7", "8", "9"],
        "answer": ["five", "5", ""],
    }


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("answers.csv", "not str"),
        ({"question": "Why?", "answer": "heat"}, "'question' is one value"),
        (PLAIN | {"label": ["correct"]}, "differ in length"),
        ({"question": ["Why?"], "text": ["heat"]}, "no 'answer' column"),
    ],
)
def test_anything_else_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        as_answers(given)
