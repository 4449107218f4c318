"""Sheets and the page write to one ledger, and neither undoes the other."""

import openpyxl
import pyarrow.parquet as pq
import pytest

from asag.exam.book import Book
from asag.exam.gradebook.filled_in import without_former_hint
from asag.exam.preparing import read_exam
from asag.exam.stored import StoredMarking
from asag.progress import Progress
from asag.runs.folder import RunFolder
from asag.runs.ledger import ALONE, Change
from asag.runs.lock import locked
from tests.data.layouts import save
from tests.exam.conftest import GRADER
from tests.exam.sheets import csv_rows, edit, graded, standing

DENSE, HINT = "Ice has a lower density.", "Compare with the model answer: It is less dense than water."
WRITTEN = [DENSE] * 3 + [""] * 3 + ["It is white."]


@pytest.fixture
def run(tmp_path):
    return graded(tmp_path)


@pytest.fixture
def sheet(cli, run, tmp_path):
    cli("export", run, "--to", tmp_path / "g.xlsx")
    return tmp_path / "g.xlsx"


@pytest.fixture
def page(tmp_path, without_ray):
    """As `asag mark` holds a run, with nothing marked yet."""
    rows = [[f"s{n}", "q1", "Why?", "It is less dense than water.", it, 2] for n, it in enumerate(WRITTEN, 1)]
    table = save(tmp_path / "a.csv", [["student", "qid", "question", "reference", "answer", "out of"], *rows])
    read_exam(RunFolder(tmp_path / "run"), {"data.path": str(table), "model": GRADER}, False)
    with locked(RunFolder(tmp_path / "run")), Progress() as progress:
        yield StoredMarking(RunFolder(tmp_path / "run"), {}, progress)


def mark_all(page):
    while answer := page.current("Ann"):
        label = "correct" if answer["answer"] == DENSE else "incorrect"
        page.write([Change(answer["key"], label=label, shared=True, basis=ALONE)], "Ann")


def key_of(book, start):
    return next(key for key, row in book.standings.answers.items() if row["answer"].startswith(start))


def now(run, start):
    book = Book(RunFolder(run))
    return book.standings.of(key_of(book, start))


def appeal(run, start, points, comment=None):
    book = Book(RunFolder(run))
    book.write([Change(key_of(book, start), label="correct", score=points, comment=comment)], "Ann")


def own_sheet(path, *rows):
    return save(path, [["student", "question", "correction", "comment"], *rows])


def test_an_old_sheet_stored_again_undoes_no_appeal(cli, run, sheet):
    cli("review", run, edit(sheet, correction={"@no": 0.5}))
    appeal(run, "@no", 2)
    result = cli("review", run, edit(sheet, correction={"=1+1": 1}, feedback={"@no": "See me."}))
    assert (result.status, now(run, "@no").points, now(run, "@no").comment) == (0, 2, "See me.")
    assert now(run, "=1+1").points == 1
    assert "something else stands now: Pupil 2's answer to question 901" in cli("review", run, sheet).out


def test_a_conflict_names_both_markers_loses_nothing_and_ends_with_a_decision(cli, run, sheet, tmp_path):
    appeal(run, "@no", 2, "Upheld.")
    result = cli("review", run, edit(sheet, points={"@no": 0.5, "=1+1": 1}, feedback={"@no": "No."}), "--marker", "Bo")
    assert result.status == 1
    assert "Pupil 2's answer to question 901\n    stands: Ann: correct, 2, Upheld." in result.err
    assert "Bo: incorrect, 0.5, No." in result.err
    assert (now(run, "@no").points, now(run, "@no").comment, now(run, "=1+1").points) == (2, "Upheld.", 1)
    assert "1 are disputed" in cli("export", run, "--to", tmp_path / "up.csv", "--for", "moodle").err

    cli("export", run, "--to", sheet, "--overwrite")
    assert "Bo: incorrect, 0.5, No." in str(list(openpyxl.load_workbook(sheet)["Answers"].values))
    assert cli("review", run, edit(sheet, correction={"@no": "accept"}), "--marker", "Cy").status == 0
    assert (now(run, "@no").points, now(run, "@no").disputes) == (2, ())


def test_a_marker_may_go_on_in_their_sheet_but_another_may_not_overwrite_them(cli, run, sheet):
    steps = [("Bo", 0.5), ("Bo", 1), ("Bo", 1.5), ("Cy", 2)]
    results = [cli("review", run, edit(sheet, correction={"@no": it}), "--marker", by) for by, it in steps]
    assert ([result.status for result in results], now(run, "@no").points) == ([0, 0, 0, 1], 1.5)
    assert "was: Bo: incorrect, 0.5\n    now: Bo: correct, 1\n" in results[1].out


def test_a_sheet_of_ones_own_replaces_neither_another_markers_decision_nor_a_later_one(cli, run, tmp_path):
    first, second = (own_sheet(tmp_path / f"{it}.csv", [2, 901, it, ""]) for it in (1, 2))
    steps = [(first, "Bo"), (second, "Bo"), (first, "Bo"), (own_sheet(tmp_path / "c.csv", [2, 901, 0, ""]), "Cy")]
    assert [cli("review", run, file, "--marker", by).status for file, by in steps] == [0, 0, 0, 1]
    assert now(run, "@no").points == 2


def test_another_sheet_may_bring_the_same_points_again(cli, run, tmp_path):
    cli("review", run, own_sheet(tmp_path / "first.csv", [2, 901, 2, ""]), "--marker", "Ann")
    appeal(run, "@no", 1)
    assert cli("review", run, own_sheet(tmp_path / "second.csv", [2, 901, 2, ""]), "--marker", "Ann").status == 0
    assert now(run, "@no").points == 2


def test_a_student_is_found_however_a_program_has_spelled_their_name_or_id(cli, tmp_path):
    rows = [[7, "José", 1, "Why?", "So"], [8, "Al", 1, "Why?", "Thus"], [9, "Bo", 1, "Why?", "No"]]
    run = graded(tmp_path, rows=[["student", "full name", "qid", "question", "answer"], *rows])
    typed = ["Jose\u0301", 1, 0.5, ""], [8.0, 1.0, "EX.", ""], ["\uff19", "why?", "Correct.", ""]
    cli("review", run, own_sheet(tmp_path / "c.csv", *typed))
    assert {answer: grade for answer, (*grade, _) in standing(run).items()} == {
        "So": ["correct", 0.5],
        "Thus": [None, 0],
        "No": ["correct", 1],
    }


def test_points_keep_the_comment_and_feedback_alone_keeps_the_grade(cli, run, sheet):
    appeal(run, "@no", 1, "Nearly.")
    appeal(run, "right", 3, "Wrong student.")
    cli("export", run, "--to", sheet, "--overwrite")
    cli("review", run, edit(sheet, points={"@no": 1.5}, feedback={"It is": "Well put", "right": None}))
    assert [(it.points, it.comment) for it in (now(run, "@no"), now(run, "right"))] == [(1.5, "Nearly."), (3, None)]
    assert (standing(run)["It is"], now(run, "It is").comment) == (("correct", 2, "model"), "Well put")


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        (HINT, ""),
        (f"Look again.\n{HINT}", "Look again."),
        (f"{HINT}\nLook again.", "Look again."),
        (f"{HINT} Look again.", f"{HINT} Look again."),
    ],
)
def test_of_typed_feedback_only_an_untouched_hint_is_left_out(typed, kept):
    assert without_former_hint(typed, ["It is less dense\nthan water."]) == kept


def test_an_excuse_lowers_one_maximum_and_a_bonus_may_exceed_it(cli, run, tmp_path):
    rows = [1, 902, "EX", ""], [2, 902, 4, ""], [2, 901, "", "A comment alone."]
    assert "Pupil 2's answer to question 902 (4 of 3)" in cli("review", run, own_sheet(tmp_path / "c.csv", *rows)).out
    cli("export", run, "--to", tmp_path / "g.csv")
    cli("export", run, "--to", tmp_path / "up.csv", "--for", "moodle")
    totals = [(row["total"], row["max_total"], row["902: How?"]) for row in csv_rows(tmp_path / "g-students.csv")]
    assert totals == [("2.0", "2.0", "EX"), ("4.0", "5.0", "4.0")]
    assert [list(row.values())[1] for row in csv_rows(tmp_path / "up.csv")] == ["5.0", "4.0"]
    assert now(run, "@no").comment == "A comment alone."
    assert "holds no correction" in cli("review", run, tmp_path / "g.csv").err


def test_a_row_changes_one_student_and_is_on_record_after_a_release(cli, page, tmp_path):
    def exported(*options):
        printed = cli("export", run, "--to", tmp_path / "g.csv", "--overwrite", *options).out
        rows = sorted(csv_rows(tmp_path / "g.csv"), key=lambda row: row["student_id"])
        return printed, [(float(row["points"]), row["feedback"].partition("Look again at")[0].strip()) for row in rows]

    run, upload = tmp_path / "run", ("--to", tmp_path / "up.csv", "--for", "canvas")
    assert (cli("export", run, *upload).status, (tmp_path / "up.csv").exists()) == (2, False)
    mark_all(page)
    assert "releases nothing" in exported("--draft")[0]
    assert "This is release 1" in cli("export", run, *upload).out

    blank = own_sheet(tmp_path / "blank.csv", ["s4", "q1", 2, "On paper."])
    team = own_sheet(tmp_path / "team.csv", ["s3", "q1", 1, "You took no part."])
    assert cli("review", run, blank, team, "--marker", "Bo").status == 0
    assert exported()[1] == [(2, ""), (2, ""), (1, "You took no part."), (2, "On paper."), (0, ""), (0, ""), (0, "")]
    columns = ("since_release", "student_id", "old_points", "new_points", "cause", "changed_by")
    changes = sorted(tuple(map(row.get, columns)) for row in csv_rows(tmp_path / "g-changes.csv"))
    assert changes == [("1", "s3", "2.0", "1.0", "mark", "Bo"), ("1", "s4", "0.0", "2.0", "mark", "Bo")]

    cli("export", run, "--to", tmp_path / "g.xlsx")
    assert len(list(openpyxl.load_workbook(tmp_path / "g.xlsx")["Changes"].values)) == 3
    assert "1 in place" in cli("review", run, edit(tmp_path / "g.xlsx", points={"It is": 1})).out


def test_a_sample_grades_the_same_text_and_an_export_beside_the_page_has_reasons(cli, page, tmp_path):
    run = tmp_path / "run"
    cli("sample", run, "--to", tmp_path / "s.xlsx")
    cli("review", run, edit(tmp_path / "s.xlsx", correction={"Ice h": "correct"}, comment={"Ice h": "Good."}))
    page.current("Ann")
    assert not any(pq.read_table(run / "learned")["leans_on"].to_pylist())
    cli("export", run, "--to", tmp_path / "g.csv")
    rows = csv_rows(tmp_path / "g.csv")
    assert sorted((row["graded_by"], row["feedback"]) for row in rows if row["answer"] == DENSE) == [
        *[("correction", "")] * 2,
        ("correction", "Good."),
    ]
    [guessed] = [row for row in rows if row["answer"] == "It is white."]
    assert guessed["leans_on"] == DENSE


def test_a_sheet_from_before_the_ledger_reads_and_overwrites_no_later_mark(cli, run, tmp_path):
    book = Book(RunFolder(run))
    rows = [
        [key_of(book, "=1+1"), "incorrect", 1, "model", "", "", "incorrect|0"],
        [key_of(book, "right"), "correct", 3, "model", "", "Typed.", "correct|3"],
        [key_of(book, "@no"), "incorrect", 0, "model", 0.5, "", "incorrect|0"],
    ]
    header = ["key", "grade", "points", "graded_by", "correction", "feedback", "as_exported"]
    appeal(run, "@no", 2)
    assert cli("review", run, save(tmp_path / "old.csv", [header, *rows]), "--marker", "Ann").status == 1
    assert (now(run, "=1+1").points, now(run, "right").comment, now(run, "@no").points) == (1, "Typed.", 2)
