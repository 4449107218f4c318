"""Grades out and corrections in, through the commands, on a run whose grades are set by hand."""

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from asag.exam.gradebook.sampling import varied_sample
from asag.exam.gradebook.uploads import upload
from asag.exam.preparing import read_exam
from asag.exam.stored import StoredMarking
from asag.progress import Progress
from asag.recipe import Recipe
from asag.runs.folder import RunFolder
from asag.runs.labels import with_corrections
from asag.runs.manifest import StageRecord, read_manifest
from asag.spreadsheets import csv_bytes, xlsx_bytes
from asag.tables import STUDENTS
from tests.data.layouts import Sitting, canvas, save
from tests.endpoints import answer_in, likes_the_sun, serving
from tests.exam.sheets import QUESTIONS, SITTINGS, csv_rows, edit, graded, standing


@pytest.fixture
def run(tmp_path):
    return graded(tmp_path)


def test_the_workbook_has_answers_with_rationales_and_students_with_totals(cli, run, tmp_path):
    assert "Still to review: 1" in cli("export", run, "--to", tmp_path / "g.xlsx").out
    book = openpyxl.load_workbook(tmp_path / "g.xlsx")
    header, *values = book["Answers"].values
    first, second, *_ = (dict(zip(header, row, strict=True)) for row in values)
    assert [first[name] for name in ("answer", "grade", "confidence", "review_reasons")] == [
        "=1+1",
        "incorrect",
        0.75,
        "uncertain",
    ]
    assert second["rationale"] == "So it is right"
    assert "f" not in {cell.data_type for sheet in book for row in sheet for cell in row}
    assert list(book["Students"].values) == [
        ("student_id", "name", "email", "total", "max_total", "to_review", "901: Why?", "902: How?"),
        ("1", "Pupil 1", None, 2, 5, 1, 2, 0),
        ("2", "Pupil 2", None, 3, 5, 0, 0, 3),
    ]


def test_csv_guards_formulas_and_no_file_is_replaced_unasked(cli, run, tmp_path):
    cli("export", run, "--to", tmp_path / "g.csv")
    assert {"'=1+1", "'@no"} < {row["answer"] for row in csv_rows(tmp_path / "g.csv")}
    assert [row["total"] for row in csv_rows(tmp_path / "g-students.csv")] == ["2.0", "3.0"]
    assert "--overwrite" in cli("export", run, "--to", tmp_path / "g.csv").err
    assert "holds no correction" in cli("review", run, tmp_path / "g.csv").err


@settings(derandomize=True, deadline=None, max_examples=30)
@example(pieces=["<r>", "&", "</r>"])
@given(
    st.lists(
        st.sampled_from(["=", "{=1}", "<r>", "</r>", "&", "_x0041_", "http://a", "007", "\n", "é", "🙂"]), min_size=1
    )
)
def test_any_text_comes_back_from_a_workbook_as_it_went_in(tmp_path_factory, pieces):
    path, text = tmp_path_factory.getbasetemp() / "any.xlsx", "".join(pieces)
    path.write_bytes(xlsx_bytes({"Sheet": [{"answer": text}]}))
    [_, [cell]] = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    assert cell == text


def test_each_platform_gets_the_columns_that_it_imports(cli, run, tmp_path):
    for platform in ("canvas", "moodle"):
        cli("export", run, "--to", tmp_path / f"{platform}.csv", "--draft", "--for", platform, "--item", "Essays")
    assert (tmp_path / "canvas.csv").read_text("utf-8-sig").splitlines()[:3] == [
        'Student,ID,SIS User ID,SIS Login ID,Section,"Essays, written"',
        "Points Possible,,,,,5.0",
        "Pupil 1,1,,,Lab A,2.0",
    ]
    assert csv_rows(tmp_path / "moodle.csv")[1] == {"Username": "2", "Essays": "3.0"}


@pytest.mark.parametrize(
    ("item", "column"),
    [("Quiz 3", "Quiz 3, written"), ("Midterm (2026)", "Midterm (2026), written"), ("Quiz 3, written",) * 2],
)
def test_an_upload_names_neither_the_quizs_title_nor_an_assignments_id(item, column):
    student = dict.fromkeys(STUDENTS.names) | {"student_id": "s1", "total": 1, "max_total": 2}
    rows, [advice] = upload("canvas", [student], item, "run", "")
    assert (list(rows[0])[-1], repr(column) in advice) == (column, True)


@pytest.mark.parametrize(
    ("platform", "uploaded"), [("canvas", ["3.0"] * 3 + ["0.0"]), ("moodle", ["3.0", "3.0", "0.0"])]
)
def test_students_who_drew_questions_of_different_worth_keep_their_share(cli, tmp_path, platform, uploaded):
    drawn = [[("right", 0), ("", "")], [("", ""), ("right", 0)], [("no", 0), ("", "")]]
    run = graded(tmp_path, [Sitting(student, given) for student, given in enumerate(drawn)])
    assert "Scaled to 3 points" in cli("export", run, "--to", tmp_path / "up.csv", "--draft", "--for", platform).out
    assert [list(row.values())[-1] for row in csv_rows(tmp_path / "up.csv")] == uploaded


def test_an_untrained_grader_says_so_in_every_file(cli, tmp_path):
    run = graded(tmp_path, trained=False)
    assert "not been trained" in cli("export", run, "--to", tmp_path / "g.csv").out
    cli("export", run, "--to", tmp_path / "up.csv", "--draft", "--for", "canvas")
    assert csv_rows(tmp_path / "g.csv")[0]["graded_by"] == "untrained model"
    assert "not been trained" in csv_rows(tmp_path / "g-students.csv")[0]["warning"]
    assert "untrained" in list(csv_rows(tmp_path / "up.csv")[0])[-1]
    assert "not been trained" in cli("query", run, "from grades").err


def test_corrections_override_the_model_and_are_kept_apart(cli, run, tmp_path):
    sheet, before = tmp_path / "g.xlsx", (run / "grades" / "part-0.parquet").read_bytes()
    cli("export", run, "--to", sheet)
    edit(sheet, correction={"=1+1": "1,5", "right": "accept"}, grade={"It is": "Wrong"})
    assert "3 new" in cli("review", run, sheet).out
    assert standing(run) == {
        "=1+1": ("correct", 1.5, "correction"),
        "right": ("correct", 3, "correction"),
        "It is": ("incorrect", 0, "correction"),
        "@no": ("incorrect", 0, "model"),
    }
    assert "0 new, 0 in place" in cli("review", run, sheet).out
    assert (run / "grades" / "part-0.parquet").read_bytes() == before

    cli("export", run, "--to", sheet, "--overwrite")
    cli("review", run, edit(sheet, correction={"It is": "withdraw"}, points={"=1+1": 1}))
    assert (standing(run)["It is"], standing(run)["=1+1"]) == (("correct", 2, "model"), ("incorrect", 1, "correction"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"correction": {"@no": -1}}, "'-1' is not between 0 and the maximum of 2"),
        ({"correction": {"@no": "corect"}}, "'corect' is no grade"),
        ({"correction": {"@no": 1}, "points": {"@no": 2}}, "`correction` says 1.0, and another cell of the row 2.0"),
        ({"correction": {"@no": 1}, "key": {"@no": "k0"}}, "'k0' names no answer"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_stored(cli, run, tmp_path, changes, message):
    cli("export", run, "--to", tmp_path / "g.xlsx")
    edit(tmp_path / "g.xlsx", correction={"=1+1": "correct"})
    result = cli("review", run, edit(tmp_path / "g.xlsx", **changes))
    assert (result.status, message in result.err, "row 4" in result.err) == (2, True, True), result.err
    assert not (run / "ledger").exists()


def test_every_bad_row_is_counted_and_the_first_ten_are_named(cli, run, tmp_path):
    (tmp_path / "c.csv").write_text("key,correction\n" + "".join(f"k{row},correct\n" for row in range(12)))
    first, *named, last = cli("review", run, tmp_path / "c.csv").err.splitlines()
    assert (first, last) == ("asag: Nothing was stored, because of 12 rows.", "...")
    assert [f"'k{row}' names no answer" in line for row, line in enumerate(named)] == [True] * 10


def test_a_correction_does_not_pass_to_a_changed_answer(cli, run, tmp_path):
    cli("export", run, "--to", tmp_path / "g.xlsx")
    cli("review", run, edit(tmp_path / "g.xlsx", correction={"=1+1": "correct", "@no": "correct"}))
    graded(tmp_path, [Sitting(2, [("other", 0), ("right", 0)]), SITTINGS[0]])
    assert "changed or gone: 1 correction" in cli("export", run, "--to", tmp_path / "g.csv").out
    by = {row["answer"]: row["graded_by"] for row in csv_rows(tmp_path / "g.csv")}
    assert (by["'=1+1"], by["other"]) == ("correction", "model")


def test_a_graded_sample_labels_the_answers_for_the_next_training(cli, run, tmp_path):
    cli("sample", run, "--to", tmp_path / "s.xlsx", "--per-question", 2)
    cli("review", run, edit(tmp_path / "s.xlsx", correction={"=1+1": 2, "@no": "fail"}))
    stored, recipe, notes = RunFolder(run).dataset("answers").to_table(), Recipe(corrections=[str(run)]), []
    answers = with_corrections(stored, recipe.corrections, list(recipe.data.credits), notes)
    with_corrections(stored.slice(0, 2), recipe.corrections, list(recipe.data.credits), notes)
    assert [(note[:15], "changed" in note) for note in notes] == [("Took 2 of the 2", False), ("Took 1 of the 2", True)]
    assert answers.select(["label", "score"]).to_pydict() == {
        "label": [None, "correct", "incorrect", None],
        "score": [None, 2, 0, None],
    }
    cli("sample", run, "--to", tmp_path / "more.csv")
    assert sorted(row["answer"][:5] for row in csv_rows(tmp_path / "more.csv")) == ["It is", "right"]


def test_a_sample_covers_each_kind_of_answer_however_rare_and_in_any_order():
    kinds = {"ice is less dense than water": 30, "air is trapped inside": 3, "no idea sorry": 2}
    texts = [f"{kind} {'!' * n}" for kind, count in kinds.items() for n in range(count)] + [" "]
    rows = [{"answer_id": text, "question_id": "q", "answer": text, "probability": 0.5} for text in texts]
    sample = varied_sample(rows, 3)
    assert {row["answer"].rstrip("! ") for row in sample} == set(kinds)
    assert varied_sample(rows[::-1], 3) == sample


def test_a_label_and_typed_over_points_hold_together(cli, run, tmp_path):
    cli("export", run, "--to", tmp_path / "g.xlsx")
    edit(tmp_path / "g.xlsx", correction={"right": "correct", "=1+1": "100%"}, points={"right": 2})
    cli("review", run, tmp_path / "g.xlsx")
    assert (standing(run)["right"][:2], standing(run)["=1+1"][:2]) == (("correct", 2), ("correct", 3))
    header, first, *_ = openpyxl.load_workbook(tmp_path / "g.xlsx")["Answers"].rows
    assert first[[cell.value for cell in header].index("correction")].number_format == "@"


def test_files_that_disagree_are_refused(cli, run, tmp_path):
    for name, grade in {"a.xlsx": "correct", "b.xlsx": "incorrect"}.items():
        cli("export", run, "--to", tmp_path / name)
        edit(tmp_path / name, correction={"@no": grade})
    assert (
        "a.xlsx and b.xlsx give Pupil 2's answer to question 901"
        in cli("review", run, tmp_path / "a.xlsx", tmp_path / "b.xlsx").err
    )
    assert not (run / "ledger").exists()


def test_a_correction_survives_other_line_ends(cli, tmp_path):
    run = graded(tmp_path, [Sitting(1, [("one\r\ntwo", 0), ("x", 0)])])
    cli("sample", run, "--to", tmp_path / "s.xlsx")
    cli("review", run, edit(tmp_path / "s.xlsx", correction={"x": 1, "one\r\n": 1, "one_x": 1}))
    graded(tmp_path, [Sitting(1, [("one\ntwo", 0), ("x", 0)])])
    assert "People graded 2 answers" in cli("export", run, "--to", tmp_path / "g.csv").out


@pytest.mark.parametrize(
    ("rows", "totals", "remark"),
    [
        ("ann,1,Q,no ann,2,Q,right ann,1,R,right", ["2.0"], "Wrote"),
        ("ann,,Q,right ,,R,right", ["1.0"], "name no student: 1 answer"),
        ("ann,,Q,right ann,,Q,no bob,,Q,no", ["", "0.0"], "a question twice"),
        ("ann,,Q,right ann,,R,right bob,,Q,right", ["2.0", "1.0"], "worth 1 to 2 points"),
    ],
)
def test_a_total_takes_each_questions_last_answer_and_says_what_is_amiss(cli, tmp_path, rows, totals, remark):
    table = [[number, *row.split(",")] for number, row in enumerate(rows.split())]
    run = graded(tmp_path, rows=[["id", "student", "attempt", "question", "answer"], *table])
    assert remark in cli("export", run, "--to", tmp_path / "g.csv").out
    assert [row["total"] for row in csv_rows(tmp_path / "g-students.csv")] == totals


def test_an_upload_guesses_no_id(cli, tmp_path):
    options = ("--to", tmp_path / "up.csv", "--draft", "--for", "canvas")
    run = graded(tmp_path, rows=[["Timestamp", "Your name", "Why?"], ["2026-03-01", "Ann", "So"]])
    assert "an id or an address" in cli("export", run, *options).err
    graded(tmp_path, rows=[["name", "sis_id", "12: Why?", 2], ["Ann", "20231", "So", 0]])
    cli("export", run, *options)
    assert [csv_rows(tmp_path / "up.csv")[1][name] for name in ("ID", "SIS User ID")] == ["", "20231"]


def test_no_formula_begins_after_a_semicolon():
    assert csv_bytes([{"answer": "x;=1+1; -1"}]).decode("utf-8-sig").splitlines()[1] == "x;'=1+1; -1"


def test_canvas_is_given_no_column_that_it_would_drop_and_moodles_maximum_is_named(cli, run, tmp_path):
    options = ("export", run, "--to", tmp_path / "up.csv", "--item", "Quiz 2 Final Points", "--draft", "--for")
    refused = cli(*options, "canvas")
    assert (refused.status, "'Final Points'" in refused.err, (tmp_path / "up.csv").exists()) == (2, True, False)
    assert "maximum grade of 5," in cli(*options, "moodle").out


@pytest.mark.parametrize(("stage", "is_incomplete"), [("attack", False), ("explain", False), ("grade", True)])
def test_only_unfinished_grading_makes_a_gradebook_incomplete(cli, run, tmp_path, stage, is_incomplete):
    manifest = read_manifest(RunFolder(run))
    manifest.stages[stage] = StageRecord(input="", model="", settings={}, unfinished={"part": stage})
    manifest.save(RunFolder(run))
    assert ("incomplete" in cli("export", run, "--to", tmp_path / "g.csv").out) == is_incomplete


@pytest.mark.parametrize(("questions", "columns"), [(30, 30), (400, 0)])
def test_questions_from_a_large_bank_get_no_column_each(cli, tmp_path, questions, columns):
    rows = [[f"s{number}", f"Q{number % questions}", "right"] for number in range(400)]
    run = graded(tmp_path, rows=[["student", "question", "answer"], *rows])
    printed = cli("export", run, "--to", tmp_path / "g.csv").out
    students = csv_rows(tmp_path / "g-students.csv")
    assert ({row["total"] for row in students}, len(students[0])) == ({"1.0"}, 6 + columns)
    assert ("only in the sheet of answers" in printed) == (not columns)


def test_an_uncalibrated_grader_is_told_of_in_the_workbook_and_not_by_every_command(cli, tmp_path, without_ray):
    answers, run = save(tmp_path / "a.csv", canvas(QUESTIONS, SITTINGS)), tmp_path / "run"
    graded_now = cli("grade", answers, "--model", "tests.pipeline.own_graders:length", "--out", run)
    later = cli("evaluate", run).out + cli("export", run, "--to", tmp_path / "g.xlsx").out
    about = str(list(openpyxl.load_workbook(tmp_path / "g.xlsx")["About"].values))
    assert [text.count("never calibrated") for text in (graded_now.err, later, about)] == [1, 0, 1]


@pytest.mark.parametrize(("trained", "cause"), [(True, "1 still need review"), (False, "untrained")])
def test_an_upload_of_unfinished_grades_needs_draft(cli, tmp_path, trained, cause):
    result = cli("export", graded(tmp_path, trained=trained), "--to", tmp_path / "up.csv", "--for", "moodle")
    assert (result.status, cause in result.err, "--draft" in result.err) == (2, True, True), result.err
    assert not (tmp_path / "up.csv").exists()


@pytest.mark.parametrize(("attempts", "total"), [("best", "3.0"), ("all", "0.0")])
def test_the_best_attempt_counts_whole(cli, tmp_path, attempts, total):
    tries = [("right", "no"), ("no", "right"), ("", "")]
    sittings = [Sitting(1, [(answer, 0) for answer in given], attempt) for attempt, given in enumerate(tries, 1)]
    printed = cli("export", graded(tmp_path, sittings, attempts=attempts), "--to", tmp_path / "g.csv").out
    assert [(row["total"], row["max_total"]) for row in csv_rows(tmp_path / "g-students.csv")] == [(total, "5.0")]
    assert ("is empty, and another is not, for 'Pupil 1'" in printed) == (attempts == "all")


@pytest.mark.parametrize("is_marked", [False, True])
def test_an_answer_that_an_endpoint_failed_on_says_why(cli, tmp_path, without_ray, is_marked):
    def reply(body):
        return (400, {}, {"error": {"message": "Filtered."}}) if "@no" in answer_in(body) else likes_the_sun(body)

    answers, run = save(tmp_path / "a.csv", canvas(QUESTIONS, SITTINGS)), RunFolder(tmp_path / "run")
    with serving(reply) as endpoint, Progress() as progress:
        if is_marked:
            read_exam(run, {"data.path": str(answers), "model": f"{endpoint.url}#judge"}, False)
            StoredMarking(run, {}, progress)
        else:
            cli("grade", answers, "--model", f"{endpoint.url}#judge", "--out", run)
    cli("export", run, "--to", tmp_path / "g.csv")
    [failed] = [row for row in csv_rows(tmp_path / "g.csv") if "grader-failed" in row["review_reasons"]]
    assert (failed["answer"], "Filtered." in failed["review_reasons"]) == ("'@no", True)
