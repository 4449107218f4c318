"""What asag writes into a sheet comes back as it was, and never runs."""

import csv
import io
import re

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyarrow import fs

from asag import spreadsheets
from asag.data import read_answers
from asag.data.skeleton import question_skeleton
from asag.errors import InputError
from asag.exam.gradebook.filled_in import read_filled_in
from asag.scale import Scale
from asag.spreadsheets import as_typed, csv_bytes, write_sheets

TEXT = st.lists(st.sampled_from([*"=+-@';\t\r\n\", xé", "_x000D_", "007"]), max_size=7).map("".join)
FILLED = TEXT.map(str.strip).filter(bool)
examples = settings(derandomize=True, deadline=None, max_examples=40)
each_kind = pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])


@settings(examples, max_examples=300)
@given(TEXT)
def test_the_guard_against_formulas_can_always_be_taken_off(text):
    [_, [cell, _]] = csv.reader(io.StringIO(csv_bytes([{"a": text, "b": 1}]).decode("utf-8-sig"), newline=""))
    assert not re.search(r"(\A|[;\t])[-=+@]", cell)
    assert as_typed(cell) == text


@each_kind
@examples
@example(name_of_question="-1", question="'=' or not?", reference="for(;;--n) c='+';'-")
@given(name_of_question=FILLED, question=FILLED, reference=FILLED)
def test_a_questions_table_reads_back_unchanged(tmp_path_factory, name, name_of_question, question, reference):
    row = {"question_id": name_of_question, "question": question, "references": [reference, "So"], "answer": "a"}
    answers, path = read_answers(pa.Table.from_pylist([row])), tmp_path_factory.getbasetemp() / name
    write_sheets(str(path), {"Questions": question_skeleton(answers)}, overwrite=True)
    assert read_answers(answers, questions=path) == answers


@each_kind
@examples
@given(answer=TEXT, comment=FILLED)
def test_a_sheet_of_corrections_reads_back_unchanged(tmp_path_factory, name, answer, comment):
    path = str(tmp_path_factory.getbasetemp() / name)
    row = {"answer": f"{answer}\0", "correction": "correct", "comment": comment, "key": "k1"}
    write_sheets(path, {"Answers": [row]}, overwrite=True)
    [typed] = read_filled_in(path, None, [{"key": "k1", "answer_id": "a", "worth": 1}], Scale())
    assert (typed.mark, typed.comment) == (("correct", None), comment)


@each_kind
@examples
@given(answer=TEXT, question=FILLED)
def test_a_blind_sample_keeps_its_ids_and_labels(tmp_path_factory, name, answer, question):
    path = str(tmp_path_factory.getbasetemp() / name)
    write_sheets(path, {"Sample": [{"id": "b1", "question": question, "answer": answer, "label": "yes"}]}, True)
    assert read_answers(path).select(["answer_id", "label"]).to_pylist() == [{"answer_id": "b1", "label": "correct"}]


class FullOnTheSecondFile:
    def __init__(self):
        self.disk, self.opened = fs.LocalFileSystem(), 0

    def __getattr__(self, name):
        return getattr(self.disk, name)

    def open_output_stream(self, path, **options):
        stream = self.disk.open_output_stream(path, **options)
        self.opened += 1
        if self.opened == 2:
            stream.close()
            raise OSError(28, "No space left on device")
        return stream


def test_a_full_disk_leaves_no_draft_and_the_old_files_as_they_were(tmp_path, monkeypatch):
    (tmp_path / "g.csv").write_text("old")
    monkeypatch.setattr(spreadsheets, "locate", lambda location: (FullOnTheSecondFile(), location))
    with pytest.raises(InputError, match=r"g-students\.csv.*No space left"):
        write_sheets(str(tmp_path / "g.csv"), {"Answers": [{"a": 1}], "Students": [{"b": 2}]}, overwrite=True)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"g.csv": "old"}
