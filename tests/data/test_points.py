import pytest

from asag.data import as_answers
from asag.errors import InputError


def table(header, *points):
    return f"question,answer,{header}\n" + "".join(f"Q{row // 2},a{row},{it}\n" for row, it in enumerate(points))


@pytest.mark.parametrize(("header", "points"), [("points", (1, 1)), ("Marks", (2, 2, 5, 5)), ("points", (1, "", 1))])
def test_points_that_never_differ_within_a_question_are_asked_about(read_file, header, points):
    with pytest.raises(InputError, match=f"is worth, give --column max_score={header}.*earned, give --column score="):
        read_file(table(header, *points))
    first, *_ = read_file(table(header, *points), columns={"max_score": header})
    assert (first["label"], first["max_score"]) == (None, points[0])


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (table("points", 1, 1), {"columns": {"score": "points"}}),
        (table("points", 1, 1), {"max_score": 1}),
        (table("points,out of", "1,1", "1,1"), {}),
        (table("points", 1, 1, 1, 0), {}),
        (table("points", "1/1", "1/1"), {}),
        (table("score", 1, 1), {}),
    ],
)
def test_points_that_can_only_be_scores_are_read(read_file, content, settings):
    rows = read_file(content, **settings)
    assert ([row["label"] for row in rows[:2]], len(rows)) == (["correct"] * 2, content.count("\n") - 1)


def test_a_frame_is_asked_about_only_when_it_is_to_be_marked():
    frame = {"question": ["Q", "Q"], "answer": ["a", "b"], "points": [1, 1]}
    assert len(as_answers(frame)) == 2
    with pytest.raises(InputError, match="two things"):
        as_answers(frame, to_mark=True)
