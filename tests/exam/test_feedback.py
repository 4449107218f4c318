"""What students are told, on their pages, in uploads and in the gradebook."""

import openpyxl
import pyarrow as pa
import pytest

from asag.exam.gradebook.feedback import Feedback
from asag.exam.gradebook.words import Words
from asag.runs.ledger import ALONE, Change
from asag.text.markers_notes import without_notes
from tests.exam.exams import IDEAS, opened
from tests.exam.sheets import csv_rows, edit

GAP, CURRENT, HEAVY = IDEAS
KEY = "Water evaporates from the puddle, because the sun heats it. Award 1 point for naming vapour."


def told(answer, reference=KEY, criteria=(), points=0):
    row = {"answer_id": "a", "question_id": "q", "question": "Why does the puddle shrink?", "answer": answer}
    row |= {"references": [reference], "points": points, "max_points": 2, "comment": None}
    return Feedback([row], {"a": list(criteria)}, Words()).text(row)


def test_without_a_rubric_the_missing_idea_is_named_and_never_the_whole_key():
    assert told("The water evaporates.") == "Look again at this idea: “the sun heats it”"
    assert told("Water evaporates as the sun heats it.") is None
    assert told("The water evaporates.", points=2) is None
    assert told("No idea", "Evaporation.") is None
    whole = "To simulate the behaviour of portions of the desired product"
    assert told("No idea", whole).count(" ") < len(f"Look again at this idea: {whole}".split()) - 1
    assert whole not in told("No idea", whole)


def test_a_guessed_criterion_is_named_only_if_it_is_sure_and_the_words_agree():
    def missed(doubt, by="model"):
        return [{"criterion": GAP, "met": False, "worth": 1, "doubt": doubt, "graded_by": by}]

    assert told("It is dark", "", missed(0.1)) == f"Your answer does not show this: {GAP}"
    assert told("It is dark", "", missed(0.45)) is None
    assert told("A gap in the circuit", "", missed(0.1)) is None
    assert GAP in told("A gap in the circuit", "", missed(None, "correction"))


@pytest.mark.parametrize(
    "note",
    [
        " (1 point)",
        " (0.25)",
        " [accept vapour]",
        " Do not accept boiling.",
        " Note to markers: be kind.",
        " The answer must name heat.",
    ],
)
def test_notes_for_markers_are_left_out(note):
    assert without_notes(f"Water reaches its boiling point.{note}") == "Water reaches its boiling point."


@pytest.fixture
def run(tmp_path):
    """Ann's is marked by the rubric, Bo's by a total, and Cy wrote nothing."""
    answers = {
        "ann@x.org": f"I looked. {GAP}. <script>alert(1)</script>",
        "bo@x.org": "The wire is loose",
        "cy@x.org": "",
    }
    criteria = str([{"text": text, "points": points} for text, points in IDEAS.items()])
    asked = {"question_id": "1", "question": "Why?", "reference": KEY, "criteria": criteria}
    stored = opened(tmp_path, pa.Table.from_pylist([asked | {"email": a, "answer": b} for a, b in answers.items()]))
    ann, bo, _ = (row["key"] for row in sorted(stored.exam.answers.values(), key=lambda row: row["student_id"]))
    verdicts = [{"text": text, "met": text == GAP} for text in IDEAS]
    stored.write([Change(ann, criteria=verdicts, comment="Good <b>start</b>", basis=ALONE)], "Dr Secret")
    return tmp_path / "run", lambda: stored.write([Change(bo, label="incorrect", score=1, basis=ALONE)], "Dr Secret")


def test_the_report_asks_for_an_export_until_the_release_and_again_after_an_appeal(run, cli, tmp_path):
    def asks_for_an_export():
        assert cli("report", run).status == 0
        page = (run / "report.html").read_text()
        asks = '<p class="figure">Export</p>' in page
        assert asks != ("The grades have been released" in page)
        return asks

    run, finish = run
    finish()
    assert asks_for_an_export()
    assert cli("export", run, "--to", tmp_path / "grades.csv").status == 0
    assert not asks_for_an_export()
    stored = opened(tmp_path)
    stored.write(
        [
            Change(
                min(stored.exam.answers.values(), key=lambda row: row["student_id"])["key"],
                label="correct",
                basis=ALONE,
            )
        ],
        "Ann",
    )
    assert asks_for_an_export()


def test_each_student_gets_a_page_of_their_own_once_the_marking_is_finished(run, cli, tmp_path):
    (run, finish), pages = run, tmp_path / "pages"
    refused = cli("export", run, "--for", "students", "--to", pages)
    assert (refused.status, "--draft" in refused.err, pages.exists()) == (2, True, False)
    finish()
    assert "This is release 1" in cli("export", run, "--for", "students", "--to", pages).out
    ann, bo, cy = (file.read_text() for file in sorted(pages.iterdir()))
    for shown in (
        "Total: 2 / 3",
        f"<q>{GAP}.</q>",
        CURRENT,
        "Good &lt;b&gt;start",
        "&lt;script&gt;",
        "Marked by a person",
    ):
        assert shown in ann
    for hidden in ("<script", "bo@x", "wire is loose", "Dr Secret", "evaporates", HEAVY, "http:"):
        assert hidden not in ann
    assert "<table>" not in bo
    assert "Good" not in bo
    assert "You gave no answer." in cy
    assert cli("export", run, "--for", "students", "--to", pages).status == 2

    (tmp_path / "words.yaml").write_text("language: de\ntotal: Summe\nmodel_answer: Musterlösung\n")
    options = ["--overwrite", "--model-answers", "--words", tmp_path / "words.yaml"]
    assert cli("export", run, "--for", "students", "--to", pages, *options).status == 0
    ann = (pages / "ann@x.org.html").read_text()
    assert all(it in ann for it in ('lang="de"', "Summe: 2 / 3", "Musterlösung", "the sun heats it."))
    assert "Award" not in ann
    (tmp_path / "words.yaml").write_text("totl: Summe")
    assert "Did you mean 'total'" in cli("export", run, "--for", "students", "--to", pages, *options).err


def test_moodle_gets_the_feedback_and_a_sheet_keeps_only_what_a_person_typed(run, cli, tmp_path):
    run, finish = run
    finish()
    hint = f"Your answer does not show this: {CURRENT}"
    cli("export", run, "--for", "moodle", "--item", "Quiz", "--to", tmp_path / "up.csv")
    assert csv_rows(tmp_path / "up.csv")[0]["Quiz feedback"] == f"Question 1: Good &lt;b&gt;start&lt;/b&gt;\n{hint}"

    cli("export", run, "--to", book := tmp_path / "grades.xlsx")
    sheets = openpyxl.load_workbook(book)
    assert next(iter(sheets["Criteria"].iter_rows(2, values_only=True)))[-4:] == (True, 2, "correction", f"{GAP}.")
    assert "2: 1 answer\n1: 1 answer\n0: 1 answer" in list(sheets["Questions"].values)[1]
    sheets["Answers"].delete_rows(next(row[0].row for row in sheets["Answers"].rows if row[0].value == "cy@x.org"))
    sheets.save(book)
    assert cli("review", run, edit(book, feedback={"I loo": f"{hint}\nSee me"})).status == 0
    assert "See me" in cli("query", run, "SELECT comment FROM standing WHERE comment = 'See me'").out
