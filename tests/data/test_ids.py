import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asag.data import read_answers
from asag.errors import InputError

# Few values, so that rows often repeat.
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "question": st.sampled_from(["Why?", "How?"]),
            "answer": st.sampled_from(["", "hot", "Hot"]),
            "label": st.sampled_from(["correct", "incorrect", ""]),
        }
    ),
    min_size=1,
    max_size=12,
)


def by_id(rows):
    return {row["answer_id"]: row for row in read_answers(pa.Table.from_pylist(rows)).to_pylist()}


@settings(derandomize=True, deadline=None, max_examples=50)
@given(ROWS, st.data())
def test_every_row_keeps_its_own_id_through_a_re_sort(rows, data):
    assert len(by_id(rows)) == len(rows)
    assert by_id(data.draw(st.permutations(rows))) == by_id(rows)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(ROWS, ROWS)
def test_ungraded_rows_added_later_leave_earlier_ids_alone(rows, later):
    assert by_id(rows).items() <= by_id(rows + [row | {"label": ""} for row in later]).items()


def test_a_known_student_is_identified_by_question_and_attempt():
    row = {"student": "s1", "question": "Why?", "attempt": 1, "answer": "hot"}
    assert by_id([row]).keys() == by_id([row | {"answer": "cold"}]).keys()
    assert len(by_id([row, row | {"attempt": 2}, row | {"student": "s2"}, row | {"question": "How?"}])) == 4
    with pytest.raises(InputError, match=r"row 2: student 's1' already answered.*row 1"):
        by_id([row, row | {"answer": "cold"}])


def test_questions_that_share_a_prompt_are_told_apart_by_their_references():
    rows = [{"question": "Explain.", "reference": reference, "answer": "a"} for reference in ("x", "x", "y")]
    first, second, third = (row["question_id"] for row in by_id(rows).values())
    assert first == second != third
