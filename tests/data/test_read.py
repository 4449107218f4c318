import json
import subprocess
import sys
from collections import Counter
from importlib.resources import files
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asag.data import DataSettings, limits, read_answers
from asag.errors import InputError
from asag.tables import ANSWERS

COURSE = Path(str(files("asag") / "recipes" / "example-course" / "answers.csv"))


@pytest.fixture(scope="module")
def course():
    return read_answers(COURSE)


def as_json_lines(table):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in table.to_pylist())


def test_the_example_course_can_feed_every_stage(course):
    rows = course.to_pylist()
    assert course.schema == ANSWERS
    assert Counter(row["split"] for row in rows) == {"train": 192, "unseen-answers": 54, "unseen-questions": 60}
    assert 0.45 < sum(row["label"] == "correct" for row in rows) / len(rows) < 0.55
    assert sum(". " in row["answer"] for row in rows) >= len(rows) / 3
    assert sum(bool(row["human_rationales"]) for row in rows if row["split"] != "train") >= 40


def test_an_answers_table_round_trips_through_json_lines(course, read_file):
    assert read_file(as_json_lines(course), "rows.jsonl") == course.to_pylist()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.text().filter(lambda text: "\0" not in text), min_size=1, max_size=3))
def test_any_answer_survives_json_lines(tmp_path_factory, answers):
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_bytes(as_json_lines(pa.table({"question": ["Q"] * len(answers), "answer": answers})).encode())
    assert read_answers(path)["answer"].to_pylist() == answers


def test_a_number_in_json_stays_as_typed(read_file):
    assert read_file('{"question": "Q", "answer": 1.50}', "a.jsonl")[0]["answer"] == "1.50"


@pytest.mark.parametrize("line", ['{"answer": "a"', "[1]", '{"answer": "a", "answer": "b"}', r'{"answer": "\ud83d"}'])
def test_a_bad_json_line_is_named(read_file, line):
    with pytest.raises(InputError, match=r"a\.jsonl, line 3: .*JSON object"):
        read_file('{"question": "Q", "answer": "a"}\n\n' + line, "a.jsonl")


def test_a_folder_of_shards_is_one_table(course, tmp_path):
    pq.write_table(course.slice(0, 100), tmp_path / "0.parquet")
    pq.write_table(course.slice(100), tmp_path / "1.parquet")
    (tmp_path / ".2.parquet").write_text("half written")
    assert read_answers(tmp_path).equals(course)


def test_partition_folders_become_columns_of_text(tmp_path):
    table = pa.table({"question_id": ["007"], "question": ["Q"], "answer": ["a"]})
    pq.write_to_dataset(table, tmp_path, partition_cols=["question_id"])
    assert read_answers(tmp_path)["question_id"].to_pylist() == ["007"]


def test_relative_paths_home_and_uris_name_the_same_file(course, tmp_path, monkeypatch):
    pq.write_table(course, tmp_path / "my answers.parquet")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for location in ("my answers.parquet", "~/my answers.parquet", (tmp_path / "my answers.parquet").as_uri()):
        assert read_answers(settings=DataSettings(path=location)).equals(course)


def test_a_limit_picks_the_same_answers_of_each_split_in_any_order(course):
    sample = read_answers(course, limit=55)
    backwards = read_answers(course.take(list(reversed(range(len(course))))), limit=55)
    assert Counter(sample["split"].to_pylist()) == {"train": 55, "unseen-answers": 54, "unseen-questions": 55}
    assert set(sample["answer_id"].to_pylist()) == set(backwards["answer_id"].to_pylist())


def test_one_corpus_can_be_kept():
    table = pa.table({"corpus": ["Physics", "biology"], "question": ["Q", "Q"], "answer": ["a", "b"]})
    assert read_answers(table, corpus="PHYSICS")["answer"].to_pylist() == ["a"]
    with pytest.raises(InputError, match=r"no corpus 'art'.*Physics, biology"):
        read_answers(table, corpus="art")


@pytest.mark.parametrize(
    ("source", "overrides", "message"),
    [
        (None, {}, "--data"),
        ("absent.csv", {}, "No such file or folder: absent.csv"),
        ("nowhere://a.csv", {}, "Cannot open nowhere://a.csv"),
        (".", {}, "holds neither tables nor"),
        (COURSE, {"pas_mark": 1}, "Did you mean 'pass_mark'"),
        (COURSE, {"pass_mark": 50}, "pass_mark cannot be 50"),
    ],
)
def test_a_bad_source_or_setting_is_refused(tmp_path, monkeypatch, source, overrides, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        read_answers(source, **overrides)


@pytest.mark.parametrize(
    ("name", "message"), [("a.parquet", "as Parquet"), ("a.zip", "as a zip"), ("a.xml", "as XML"), ("a.pdf", ".csv")]
)
def test_a_file_that_is_not_what_its_name_says_is_refused(read_file, name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_file("question,answer\nQ,a\n", name)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ANSWERS"])
def test_a_file_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(InputError, match="past the limit of 100"):
        read_answers(COURSE)


def test_reading_needs_no_heavy_library():
    code = f"import sys, asag.data; asag.data.read_answers({str(COURSE)!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "ray", "nltk"} & set(loaded)


@pytest.mark.parametrize("cells", [{"answer": "a\0b"}, {"references": ["a\0b"]}, {"student_name": "a\0b"}])
def test_a_nul_is_refused_in_json_as_in_csv(read_file, cells):
    with pytest.raises(InputError, match=r"a\.jsonl, line 1: a NUL character"):
        read_file(json.dumps({"question": "Q", "answer": "a"} | cells), "a.jsonl")


def test_files_that_pass_the_limit_together_are_refused_before_any_row_is_checked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ANSWERS", 3)
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("question,answer,label\n" + "Q,a,unheard of\n" * 2)
    with pytest.raises(InputError, match="4 answers, past the limit of 3"):
        read_answers(tmp_path)
