import pytest

from asag.data import DataSettings, read_answers, read_source
from asag.data.skeleton import question_skeleton
from asag.errors import InputError
from asag.spreadsheets import write_sheets
from tests.data.layouts import LAYOUTS, Asked, Sitting, save

QUESTIONS = [Asked("Pick a colour", "", 1), Asked("-1 squared is what, and why?", "", 2)]
SITTINGS = [Sitting(n, [("Green", 1), (f"It is {n}", 0)]) for n in range(4)]


@pytest.fixture
def read(tmp_path):
    def with_table(answers, questions):
        (tmp_path / "a.csv").write_text(answers)
        (tmp_path / "q.csv").write_text(questions)
        return read_source(tmp_path, DataSettings(questions=str(tmp_path / "q.csv")))

    return with_table


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["q.csv", "q.xlsx"])
def test_a_filled_in_skeleton_fits_its_export_and_leaves_out_multiple_choice(tmp_path, layout, name):
    export = save(tmp_path / "a.csv", layout(QUESTIONS, SITTINGS))
    filled = [row | {"reference": "One", "points": 3} for row in question_skeleton(read_answers(export))]
    write_sheets(str(tmp_path / name), {"Questions": filled})
    answers = read_answers(export, questions=tmp_path / name).to_pylist()
    assert [(row["answer"], row["references"], row["max_score"]) for row in answers] == [
        (f"It is {n}", ["One"], 3) for n in range(4)
    ]
    assert answers[0]["question"] in (None, QUESTIONS[1].text)


def test_a_plain_table_takes_its_questions_and_references_and_says_what_it_left_out(read):
    reading = read(
        "question_id,answer\n007,a\n7,b\n8,c\n",
        "ID;Question;Model answer;Points\n007;Why?;So;1,5\n007;Why?;Thus;\n7;How?;Like so;2\n9;Who?;Me;1\n",
    )
    rows = reading.answers.select(["question", "references", "max_score"]).to_pylist()
    assert [list(row.values()) for row in rows] == [["Why?", ["So", "Thus"], 1.5], ["How?", ["Like so"], 2]]
    left_out, unused = reading.findings.notes
    assert ("1 answer to question 8" in left_out, "row 5: no answer" in unused) == (True, True)


def test_an_id_that_a_spreadsheet_changed_is_found_by_its_text(read):
    answers = read(
        "qid,question,answer\n1.1,Why?,a\n1.10,How?,b\n", "id,question,reference\n1.1,Why?,W\n1.1,How?,H\n"
    ).answers
    assert answers["references"].to_pylist() == [["W"], ["H"]]


def test_a_row_of_total_points_is_no_question(read):
    assert len(read("qid,answer\n1,a\n", "id,include,reference,points\n1,yes,So,2\nTotal,,,2\n").answers) == 1


def test_a_match_by_id_alone_shows_both_texts(read):
    [note] = read("qid,question,answer\n1,Pick one,Red\n", "id,question,reference\n1,Why?,So\n").findings.notes
    assert "'Why?' was matched by its id alone, to 'Pick one'" in note


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        ("id,reference\n2,So\n", "includes none of the answers' questions: 1"),
        ("id,reference,include\n1,So,maybe\n", "row 2: `include` is 'maybe'"),
        ("id,reference,points\n1,So,5\n", "row 2: this score is out of 2, but .*q.csv, row 2 gives 5"),
        ("id,reference,include\n1,So,yes\n2,So,\n", "row 3: `include` is empty here"),
        ("reference,points\nSo,1\n", "no 'question_id' or 'question' column"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_with_the_cause(read, questions, message):
    with pytest.raises(InputError, match=message):
        read("question_id,answer,score,max_score\n1,a,1,2\n", questions)


def test_a_header_that_was_not_read_is_named_when_it_leaves_nothing_to_grade_against(read):
    with pytest.raises(InputError, match=r"^\S*q\.csv, row 2 has neither.*not read.*'key_text'.*`reference`"):
        read("question_id,answer\n1,neon\n", "question_id,key_text\n1,helium\n")


@pytest.mark.parametrize("name", ["q.csv", "q.xlsx"])
@pytest.mark.parametrize("after", [{}, {"points": 1}])
def test_a_reference_under_no_header_is_not_dropped(tmp_path, name, after):
    write_sheets(str(tmp_path / name), {"Key": [{"question_id": 1, "reference": "helium", "": "neon"} | after]})
    with pytest.raises(InputError, match=r"row 2: .*neon.* header"):
        read_answers(save(tmp_path / "a.csv", [["question_id", "answer"], [1, "neon"]]), questions=tmp_path / name)


def test_a_question_whose_points_were_forgotten_is_named(read):
    [note] = read("qid,answer\n1,a\n2,b\n", "id,reference,points\n1,So,5\n2,Thus,n/a\n").findings.notes
    assert note.endswith("q.csv, row 3: this question has no points, though others have.")
