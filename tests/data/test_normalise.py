import pyarrow as pa
import pytest

from asag.data import read_answers
from asag.errors import InputError
from asag.tables import ANSWERS


def read_row(settings=None, **cells):
    table = pa.Table.from_pylist([{"question": "Why?", "answer": "It is hot. It melts."} | cells])
    return read_answers(table, **(settings or {})).to_pylist()[0]


@pytest.mark.parametrize(
    ("expected", "spellings"),
    [
        ("correct", ["Correct", " TRUE ", "1", "1.0", "pass", "satisfactory", True, 1]),
        ("incorrect", ["INCORRECT", "false", "0", "fail", "Unsatisfactory", "not correct", False, 0.0]),
        (None, ["", "NA", None, float("nan")]),
    ],
)
def test_usual_spellings_of_a_label_are_understood(expected, spellings):
    assert {read_row(label=spelling)["label"] for spelling in spellings} == {expected}


@pytest.mark.parametrize(
    ("typed", "split"),
    [
        ("Training", "train"),
        ("validation", "dev"),
        ("UA", "unseen-answers"),
        ("test-unseen-questions", "unseen-questions"),
        ("unseen_domains", "unseen-domains"),
        ("Spring 2024", "Spring 2024"),
        ("", None),
    ],
)
def test_splits_get_their_usual_names(typed, split):
    assert read_row(split=typed)["split"] == split


@pytest.mark.parametrize(
    ("cells", "settings", "label"),
    [
        ({"score": 2, "max_score": 4}, {}, "correct"),
        ({"score": 1.9, "max_score": 4}, {}, "incorrect"),
        ({"score": 2, "max_score": 4}, {"pass_mark": 0.75}, "incorrect"),
        ({"score": 0.3, "max_score": 3}, {"pass_mark": 0.1}, "correct"),
        ({"score": 4, "max_score": 4, "label": "incorrect"}, {}, "incorrect"),
        ({"score": 2}, {"max_score": 5}, "incorrect"),
        ({"score": "50%"}, {}, "correct"),
        ({"score": 1}, {}, "correct"),
        ({"grade": "Pass"}, {}, "correct"),
    ],
)
def test_a_score_becomes_a_label_at_the_pass_mark(cells, settings, label):
    assert read_row(settings, **cells)["label"] == label


def test_a_single_precision_score_on_the_pass_mark_passes():
    table = pa.table({"question": ["Q"], "answer": ["a"], "score": pa.array([0.7], pa.float32()), "max_score": [1]})
    assert read_answers(table, pass_mark=0.7)["label"].to_pylist() == ["correct"]


@pytest.mark.parametrize(
    ("cells", "references"),
    [
        ({}, []),
        ({"reference": "['a', 'b']"}, ["['a', 'b']"]),
        ({"references": '["a", "b"]'}, ["a", "b"]),
        ({"references": "['a', 'b']"}, ["a", "b"]),
        ({"references": "a"}, ["a"]),
        ({"Reference 1": "a", "Reference 2": "", "Reference 3": "c"}, ["a", "c"]),
    ],
)
def test_references_are_a_list(cells, references):
    assert read_row(**cells)["references"] == references


@pytest.mark.parametrize(
    ("cells", "spans"),
    [
        ({"rationale": "is hot"}, [(3, 9, None)]),
        ({"rationale": '"is hot"; “it  MELTS”'}, [(3, 9, None), (11, 19, None)]),
        ({"rationales": ["hot", "melts"]}, [(6, 9, None), (14, 19, None)]),
        ({"rationale": "[[0, 2]]"}, [(0, 2, None)]),
        ({"rationale": '{"ann": ["hot"], "bo": "melts"}'}, [(6, 9, "ann"), (14, 19, "bo")]),
        ({"Rationale (Ann)": "hot", "rationale_2": "melts"}, [(6, 9, "Ann"), (14, 19, "2")]),
        ({"human_rationales": [{"start": 0, "end": 20, "marker": "ann"}]}, [(0, 20, "ann")]),
        ({"human_rationales": [{"text": "hot", "marker": "ann"}]}, [(6, 9, "ann")]),
        ({"answer": "This is it", "rationale": "is"}, [(5, 7, None)]),
    ],
)
def test_rationales_become_spans_of_the_answer(cells, spans):
    assert [tuple(span.values()) for span in read_row(**cells)["human_rationales"]] == spans


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"label": "partially correct"}, "unknown label 'partially correct'"),
        ({"label": -1}, "unknown label -1"),
        ({"score": 6, "max_score": 5}, "score 6 is above the maximum of 5"),
        ({"score": 3}, "score 3 has no maximum"),
        ({"score": 0, "max_score": 0}, "max_score 0 is not above 0"),
        ({"score": "1/2", "max_score": 5}, "'1/2' disagrees"),
        ({"score": "1,250", "max_score": 5}, "'1,250' is ambiguous"),
        ({"score": "#DIV/0!"}, "'#DIV/0!' is not a number"),
        ({"score": float("inf")}, "is not a number"),
        ({"attempt": 1.5}, "attempt 1.5 is not a whole number"),
        ({"answer": ["a", "b"]}, "is not text"),
        ({"rationale": '"hot", "cold"'}, "rationale 'cold' does not occur"),
        ({"rationale": [{"start": 5, "end": 21}]}, "from 5 to 21 is not a span"),
    ],
)
def test_a_bad_cell_is_refused_by_row_and_value(cells, message):
    with pytest.raises(InputError, match=f"row 1: .*{message}"):
        read_row(**cells)


VALID = {"answer_id": "a", "question_id": "q", "question": "Why?", "references": [], "answer": "hot"}


def test_an_answers_table_is_returned_without_a_copy_whatever_its_file_needed():
    table = pa.Table.from_pylist([VALID], schema=ANSWERS)
    assert read_answers(table, columns={"answer": "Antwort"}) is table


@pytest.mark.parametrize(
    ("cells", "column", "expected"),
    [
        ({"label": "TRUE"}, "label", "correct"),
        ({"split": "UA"}, "split", "unseen-answers"),
        ({"answer": None}, "answer", ""),
        ({"student_id": ""}, "student_id", None),
        ({"references": [" a ", None]}, "references", ["a"]),
        ({"score": 1, "max_score": 4}, "label", "incorrect"),
    ],
)
def test_the_right_schema_does_not_excuse_a_table_from_cleaning(cells, column, expected):
    assert read_answers(pa.Table.from_pylist([VALID | cells], schema=ANSWERS))[column].to_pylist() == [expected]


@pytest.mark.parametrize(
    "rows",
    [
        [VALID, VALID],
        [VALID | {"question": None}],
        [VALID | {"label": "correct", "score": 3, "max_score": 2}],
        [VALID | {"human_rationales": [{"start": 0, "end": 4}]}],
    ],
)
def test_the_right_schema_does_not_excuse_a_table_from_checks(rows):
    with pytest.raises(InputError):
        read_answers(pa.Table.from_pylist(rows, schema=ANSWERS))
