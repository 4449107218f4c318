from collections import Counter, defaultdict
from pathlib import Path

import pytest

from asag.data import DataSettings, read_answers, read_source
from asag.errors import InputError
from tests.data import layouts
from tests.data.layouts import LAYOUTS, Asked, Sitting, save, save_export

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public samples are not in ../shared/data")
each_layout = pytest.mark.parametrize("layout", LAYOUTS)

QUESTIONS = [Asked("Why does ice float?", "It is less dense.", 2), Asked("Is V1<V2?", "No.", 1.5)]
SITTINGS = [
    Sitting(1, [("Too early", 0), ("Too early", 0)]),
    Sitting(1, [("Less dense, so it floats", 2), ("V1<V2 <!-- so", 0)], attempt=2),
    Sitting(2, [("NA", 0.5), ("", 0)]),
]


def essentials(answers):
    columns = ("question", "references", "answer", "score", "max_score")
    return sorted(tuple(map(row.get, columns)) for row in answers.to_pylist())


@each_layout
def test_every_layout_gives_the_last_attempt_with_its_references_and_marks(tmp_path, layout):
    export, settings = save_export(tmp_path, layout, QUESTIONS, SITTINGS)
    assert essentials(read_answers(export, **settings)) == [
        ("Is V1<V2?", ["No."], "", 0, 1.5),
        ("Is V1<V2?", ["No."], "V1<V2 <!-- so", 0, 1.5),
        ("Why does ice float?", ["It is less dense."], "Less dense, so it floats", 2, 2),
        ("Why does ice float?", ["It is less dense."], "NA", 0.5, 2),
    ]


@each_layout
def test_marks_are_labels_only_on_request_and_names_stay_out_of_the_answers(tmp_path, layout):
    reading = read_source(save_export(tmp_path, layout, QUESTIONS, SITTINGS)[0], DataSettings())
    assert reading.answers["label"].null_count == reading.answers["score"].null_count == 4
    assert "Pupil" not in str(reading.answers.to_pylist())
    assert len(reading.students) == 2
    assert any("1 attempt left out" in note for note in reading.findings.notes)
    assert not any("not read" in note.lower() for note in reading.findings.notes)


@pytest.mark.parametrize("layout", [layout for layout in LAYOUTS if layout is not layouts.blackboard])
def test_a_re_sorted_export_gives_the_same_answers_under_the_same_ids(tmp_path, layout):
    one, other = (
        read_answers(save(tmp_path / "a.csv", layout(QUESTIONS, rows))) for rows in (SITTINGS, SITTINGS[::-1])
    )
    assert one.sort_by("answer_id").equals(other.sort_by("answer_id"))


@pytest.mark.parametrize(("attempts", "expected"), [("first", {1: 4}), *((it, {1: 4, 2: 2}) for it in ("all", "best"))])
def test_other_attempts_count_on_request(tmp_path, attempts, expected):
    export = save(tmp_path / "a.csv", layouts.moodle(QUESTIONS, SITTINGS))
    assert Counter(read_answers(export, attempts=attempts)["attempt"].to_pylist()) == expected


@each_layout
def test_an_empty_last_attempt_is_asked_about_and_a_half_empty_one_is_told_of(tmp_path, layout, caplog):
    def read(retry, **settings):
        sittings = [SITTINGS[0], Sitting(1, [(answer, 0) for answer in retry], attempt=2), SITTINGS[2]]
        return sorted(
            read_answers(save(tmp_path / "a.csv", layout(QUESTIONS, sittings)), **settings)["answer"].to_pylist()
        )

    with pytest.raises(InputError, match=r"last attempt is empty.*'(Pupil |s)1.*--attempts best.*--attempts last"):
        read(["", ""])
    assert read(["", ""], attempts="last") == ["", "", "", "NA"]
    assert read(["again", ""]) == ["", "", "NA", "again"]
    assert "Blank in the last attempt, though not before: " in caplog.text


def test_a_retry_of_only_the_questions_that_are_not_graded_is_empty(tmp_path):
    sittings = [SITTINGS[0], Sitting(1, [("", 0), ("No", 0)], attempt=2)]
    table = save(tmp_path / "q.csv", [["question_id", "reference"], [901, "So"]])
    with pytest.raises(InputError, match="last attempt is empty"):
        read_answers(save(tmp_path / "a.csv", layouts.canvas(QUESTIONS, sittings)), questions=table)


def test_brightspace_never_joins_the_answers_of_different_students(read_file):
    export = "Learner,Attempt #,Q #,Q Type,Q Text,Answer,Answer Match\nann,1,1,WR,Why?,So,\nbob,1,1,WR,Why?,Thus,\n"
    rows = read_file(export, columns={"student_id": "Learner"})
    assert [(row["student_id"], row["answer"]) for row in rows] == [("ann", "So"), ("bob", "Thus")]
    with pytest.raises(InputError, match="'Wei' has 2 answers to question 1"):
        read_file(export.replace("Learner", "Name").replace("ann", "Wei").replace("bob", "Wei"))


def test_an_unfinished_attempt_does_not_replace_a_finished_one(read_file):
    rows = read_file(
        "Email address,State,Started on,Response 1\n"
        "a@example.org,Finished,1 March 2026 9:00,done\na@example.org,In progress,2 March 2026 9:00,-\n"
        "b@example.org,In progress,2 March 2026 9:00,half\nc@example.org,-,-,-\n"
    )
    assert [row["answer"] for row in rows] == ["done", "half"]


def test_dates_that_can_be_read_two_ways_are_settled_by_another_date_or_a_setting(read_file):
    export = "Timestamp,Username,Why?\n02/03/2026 9:00,a,one\n03/02/2026 9:00,a,other\n"
    with pytest.raises(InputError, match=r"data\.day_first"):
        read_file(export)
    assert read_file(export, day_first=False)[0]["answer"] == "other"
    assert read_file(export + "25/02/2026 9:00,b,x\n")[0]["answer"] == "one"


def test_shuffled_questions_are_known_by_their_text(read_file):
    rows = read_file("Username,Question 1,Answer 1,Question 2,Answer 2\na,Why?,w,How?,h\nb,How?,h,Why?,w\nc,How?,h,,\n")
    assert sorted(Counter((row["question_id"], row["answer"]) for row in rows).values()) == [2, 3]
    assert len({row["question_id"] for row in rows}) == 2


def test_blackboards_layout_with_a_row_for_each_question(read_file):
    rows = read_file("Username,Question ID,Question,Answer,Auto Score\na,7,Why?,<p>So</p>,\na,8,How?,<Unanswered>,0\n")
    assert [(row["question_id"], row["answer"]) for row in rows] == [("7", "So"), ("8", "")]


def test_a_forms_own_question_can_name_the_student(read_file):
    rows = read_file(
        "Timestamp,Your number,Why?\n2026-03-01,007,a\n2026-03-01,7,b\n", columns={"student_id": "Your number"}
    )
    assert [(row["student_id"], row["answer"]) for row in rows] == [("007", "a"), ("7", "b")]


def test_html_stays_in_a_plain_table_and_on_request(read_file):
    assert read_file("question,answer\nQ,<b>x</b>\n")[0]["answer"] == "<b>x</b>"
    assert read_file("Username,Question 1,Answer 1\na,Q,<b>x</b>\n", html=False)[0]["answer"] == "<b>x</b>"


def test_a_form_in_any_order_keeps_its_marks_and_its_students_details_are_no_questions(read_file):
    header = "Why? [Score],Student name,Your e-mail,Why?,Email,Timestamp\n"
    rows = "0 / 2,Ann,a@b,No,A@b,2026-03-01\n1 / 2,Ann,a@b,So,a@b,2026-03-02\n"
    assert [(row["answer"], row["score"]) for row in read_file(header + rows, marks=True)] == [("So", 1)]


def test_a_canvas_question_whose_points_were_erased_is_kept(read_file):
    assert [row["max_score"] for row in read_file("name,id,1: Q,2,2: R,,score\nA,1,a,0,b,0,0\n")] == [2, None]


def test_blackboard_questions_that_read_alike_are_no_attempts(read_file):
    rows = "".join(f"ann,Question ID {number},Explain,{number},0\n" for number in (2, 4))
    assert len(read_file(f"Username,Question ID,Question,Answer,Auto Score\n{rows}")) == 2


def test_attempts_that_are_joined_by_a_name_alone_are_told_of(read_file, caplog):
    read_file("Surname,First name,Response 1\nWang,Wei,a\nWang,Wei,b\n")
    assert "one student's attempts: 'Wei Wang'" in caplog.text


@needs_data
def test_the_real_samples():
    answers = read_answers(DATA / "lms" / "canvas_student_analysis.csv").to_pylist()
    assert sorted(Counter(row["question_id"] for row in answers).values()) == [1, 5, 5, 5, 5]
    assert {row["attempt"] for row in answers if row["student_id"] in ("93991", "93995")} == {2}
    with pytest.raises(InputError, match=r"Grades report.*Responses"):
        read_answers(DATA / "lms" / "moodle_grades_report.csv")


@pytest.fixture(scope="module")
def saf():
    by_question = defaultdict(list)
    for row in read_answers(DATA / "SAF2_0.zip").to_pylist():
        if row["split"] == "unseen-questions":
            by_question[row["question_id"]].append(row)
    return list(by_question.values())


@needs_data
@each_layout
def test_saf_survives_every_layout(tmp_path, saf, layout):
    def tidy(text):
        return " ".join(text.split())

    questions = [Asked(tidy(rows[0]["question"]), rows[0]["references"][0], rows[0]["max_score"]) for rows in saf]
    papers = list(zip(*saf, strict=False))
    sittings = [Sitting(n, [(row["answer"], round(row["score"], 2)) for row in rows]) for n, rows in enumerate(papers)]
    export, settings = save_export(tmp_path, layout, questions, sittings)
    found = read_answers(export, **settings).to_pylist()
    expected = [row for rows in papers for row in rows]
    assert [(tidy(row["answer"]), row["score"], row["references"][0]) for row in found] == [
        (tidy(row["answer"]), round(row["score"], 2), row["references"][0]) for row in expected
    ]
