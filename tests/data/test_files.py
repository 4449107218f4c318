import json
import zipfile

import pandas as pd
import pytest
import xlsxwriter

from asag.data import DataSettings, limits, read_answers, read_source
from asag.errors import InputError
from tests.data.layouts import save

HEADER = ["student", "question", "answer", "score", "max_score"]
ROWS = [["007", "Why?", "NA", 1.5, 2], ["7", "Why?", 0, 0, 2], ["8", "Why?", "Café – “so”", 2, 2]]


@pytest.fixture
def clean(tmp_path_factory):
    return read_answers(save(tmp_path_factory.mktemp("clean") / "a.csv", [HEADER, *ROWS]))


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as writer:
        for name, rows in sheets.items():
            pd.DataFrame([dict(enumerate(row)) for row in rows]).to_excel(
                writer, sheet_name=name, header=False, index=False
            )
    return path


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods"])
def test_a_workbook_with_a_title_a_total_and_other_sheets_gives_the_same_table(tmp_path, clean, name):
    answers = [["Quiz 1"], [], HEADER, *ROWS, ["Total", None, None, 3.5]]
    reading = read_source(workbook(tmp_path / name, Key=[["question", "reference"]], Answers=answers), DataSettings())
    assert reading.answers.equals(clean)
    assert "sheet 'Answers', row 7 sums up the others" in reading.findings.notes[0]


def test_two_sheets_of_answers_need_a_choice(tmp_path, clean):
    path = workbook(tmp_path / "a.xlsx", Old=[HEADER, ROWS[0]], New=[HEADER, *ROWS])
    with pytest.raises(InputError, match=r"'Old', 'New'.*data\.sheet"):
        read_answers(path)
    assert read_answers(path, sheet="new").equals(clean)


def test_a_question_merged_over_its_answers_belongs_to_each(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["question", "answer"])
        sheet.merge_range("A2:A3", "Why?")
        sheet.write_column("B2", ["a", 0.1 + 0.2])
    assert read_answers(tmp_path / "a.xlsx").select(["question", "answer"]).to_pydict() == {
        "question": ["Why?", "Why?"],
        "answer": ["a", "0.3"],
    }


def test_a_workbook_that_would_fill_the_memory_is_refused(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "answer")
        sheet.write("XFD1048576", "stray")
    with pytest.raises(InputError, match="limit"):
        read_answers(tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding.xml", " " * 200_000)
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match=r"unpacked.*past the limit"):
        read_answers(tmp_path / "a.xlsx")


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"title": "Quiz", "answers": rows}])
def test_json_gives_the_same_table(read_file, clean, wrap):
    assert (
        read_file(json.dumps(wrap([dict(zip(HEADER, row, strict=True)) for row in ROWS])), "a.json")
        == clean.to_pylist()
    )


def test_a_folder_or_a_glob_joins_files_of_any_kind(tmp_path, clean):
    save(tmp_path / "a.csv", [HEADER, ROWS[0]])
    (tmp_path / "late").mkdir()
    workbook(tmp_path / "late" / "b.xlsx", Sheet=[HEADER, *ROWS[1:]])
    (tmp_path / "late" / "~$b.xlsx").write_text("lock")
    assert read_answers(tmp_path / "**" / "*.*").equals(clean)
    assert len(read_answers(tmp_path / "*.*")) == 1
    (tmp_path / "notes.txt").write_text("Room 4")
    reading = read_source(tmp_path, DataSettings())
    assert reading.answers.equals(clean)
    assert "'notes.txt'" in reading.findings.notes[0]


def test_an_answer_that_reads_like_a_total_is_an_answer(read_file):
    assert [row["answer"] for row in read_file("answer,question\nmean,7\nTotal,7\n")] == ["mean", "Total"]
