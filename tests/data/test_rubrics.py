"""Criteria in the questions table and in a plain table."""

import pytest

import asag
from tests.exam.sheets import csv_rows

ANSWERS = "student_id,question_id,answer\ns1,1,There is a gap\ns1,2,It dries\n"
HEADER = "question_id,question,reference,criterion,points\n"
QUESTIONS = "1,Why dark?,The circuit is open.,,\n2,Why dry?,Water evaporates because the sun heats it.,,3\n"


@pytest.fixture
def read(tmp_path):
    def read(rows):
        (tmp_path / "a.csv").write_text(ANSWERS)
        (tmp_path / "q.csv").write_text(HEADER + rows)
        return asag.read_answers(tmp_path / "a.csv", questions=tmp_path / "q.csv").to_pylist()

    return read


@pytest.mark.parametrize("named", ["1,,", ",Why dark?,", "1,Why dark?,The circuit is open."])
def test_a_criterions_row_names_its_question_in_any_way_and_the_sum_is_the_maximum(read, named):
    first, second = read(f'{named},A gap,2\n{QUESTIONS}{named},No current,"0,5"\n{named},Heavy,−1\n')
    assert [tuple(it.values()) for it in first["criteria"]] == [("A gap", 2), ("No current", 0.5), ("Heavy", -1)]
    assert (first["max_score"], first["references"], second["criteria"]) == (2.5, ["The circuit is open."], None)


def test_the_questions_own_points_are_the_cap_and_criteria_stand_in_for_a_reference(read):
    first, second = read("1,Why dark?,,A gap,1\n2,Why dry?,,,3\n2,,,Heat,2\n2,,,Vapour,2\n")
    assert (first["references"], first["max_score"], second["max_score"]) == (["A gap"], 1, 3)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,,,A gap,1\n1,,,a  GAP,2\n", r"(row|line) 5.*repeated from .*(row|line) 4"),
        ("1,,,A gap,two\n", r"(row|line) 4.*'two' is not a number"),
        ("1,,,A gap,\n", r"(row|line) 4.*has no points"),
        ("7,,,A gap,1\n", r"(row|line) 4.*question 7, which the exam lacks"),
    ],
)
def test_a_bad_rubric_names_its_row(read, rows, cause):
    with pytest.raises(asag.InputError, match=cause):
        read(QUESTIONS + rows)


def test_drafted_criteria_share_the_points_and_read_back(read, cli, tmp_path):
    read(QUESTIONS)
    given = [tmp_path / "a.csv", "--questions", tmp_path / "q.csv", "--write-questions", tmp_path / "new.csv"]
    assert cli("check", *given, "--draft-criteria").status == 0
    drafted = [(row["criterion"], row["points"]) for row in csv_rows(tmp_path / "new.csv") if row["question_id"] == "2"]
    assert drafted[1:] == [("Water evaporates", "1.5"), ("the sun heats it", "1.5")]
    assert len(asag.read_answers(tmp_path / "a.csv", questions=tmp_path / "new.csv")["criteria"][1]) == 2


def test_a_frame_takes_lists_and_all_rows_of_a_question_must_agree():
    gap = [{"text": "A gap", "points": 2}]
    table = {"question": ["Why?"] * 2, "answer": ["a", "b"]}
    assert asag.read_answers(table | {"criteria": [gap, gap]})["max_score"].to_pylist() == [2, 2]
    for criteria, cause in (([gap, None], "differ from those"), (["Be clear"] * 2, "cannot be read")):
        with pytest.raises(asag.InputError, match=cause):
            asag.read_answers(table | {"criteria": criteria})
