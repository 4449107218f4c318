import csv
import json
import random
import time
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from asag.data import DataSettings, limits, read_source, staging
from asag.data.by_question import read_by_question
from asag.data.files import arrow
from asag.errors import InputError, JobError
from asag.tables import ANSWERS

KINDS = ("csv", "tsv", "jsonl", "parquet", "folder")
QUESTIONS = ["Why?", "why not?", "Ånd 'so'?", "😀"]


def save(rows, path):
    if path.suffix == ".folder":
        path.mkdir()
        for start in range(0, len(rows), 25):
            save(rows[start : start + 25], path / f"{start:06d}.parquet")
    elif path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=max(11, len(rows) // 4))
    elif path.suffix == ".jsonl":
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]), delimiter="," if path.suffix == ".csv" else "\t")
            writer.writeheader()
            writer.writerows(rows)
    return str(path)


def drawn_case(seed, folder):
    """Rows and settings that call for each decision that spans the table. Some are to be refused."""
    draw = random.Random(seed)
    ids, students = draw.choice([0, 300, 10**6]), draw.choice([0, 0, 60, 10**4])
    scores, maxima = draw.choice([([0, 1], [None]), ([0, 1] * 30 + [2], [None]), ([0, 1, 1.5], [2, 3])])
    rows = [
        {
            "answer_id": str(draw.randrange(ids)) if ids and draw.random() < 0.5 else None,
            "student_id": f"s{draw.randrange(students)}" if students and draw.random() < 0.5 else None,
            "email": draw.choice([None, f"{draw.random()}@example.org"]) if students else None,
            "corpus": draw.choice(["one", "One", "two", None]),
            "split": draw.choice(["train", "UA"]),
            "question": draw.choice(QUESTIONS),
            "answer": draw.choice(["heat", "", '<p>a,\t"b"</p>', "two\r\nlines"]),
            "label": draw.choice([None, None, "yes"]),
            "score": draw.choice([None, *scores]),
            "max_score": draw.choice(maxima),
        }
        for _ in range(draw.randint(1, 90))
    ]
    questions = [{"question": text, "reference": "So."} for text in [*QUESTIONS[1:], "Never asked"]]
    options = {"corpus": "one", "limit": 5, "html": True, "questions": save(questions, folder / "questions.csv")}
    return rows, {name: value for name, value in options.items() if draw.random() < 0.35}


@pytest.mark.parametrize("seed", range(40))
def test_batches_give_what_a_whole_read_gives(seed, tmp_path, monkeypatch):
    rows, options = drawn_case(seed, tmp_path)
    settings = DataSettings(path=save(rows, tmp_path / f"answers.{KINDS[seed % len(KINDS)]}"), **options)
    try:
        whole = read_source(None, settings)
    except InputError as error:
        whole = error
    monkeypatch.setattr(staging, "BATCH_ROWS", 7)
    monkeypatch.setattr(arrow, "_BATCH_ROWS", 3)
    if isinstance(whole, InputError):
        with pytest.raises(InputError) as refusal:
            read_by_question(settings, tmp_path / "scratch")
        assert str(refusal.value) == str(whole)
        assert not list((tmp_path / "scratch").iterdir())
    else:
        read = read_by_question(settings, tmp_path / "scratch")
        in_order = [("question_id", "ascending"), ("answer_id", "ascending")]
        scanned = pa.Table.from_batches(read.answers.to_batches(), ANSWERS)
        assert (
            scanned
            == whole.answers.sort_by(in_order)
            == read_source(pa.Table.from_pylist(rows), settings).answers.sort_by(in_order)
        )
        assert (read.students, read.notes) == (whole.students, whole.findings.notes)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_a_plain_table_is_never_held_whole(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "BATCH_ROWS", 10)
    monkeypatch.setattr(arrow, "_BATCH_ROWS", 10)
    rows = [{"question": "Why?", "answer": f"{number} {'heat ' * 2000}"} for number in range(500)]
    read_by_question(DataSettings(path=save(rows[:1], tmp_path / f"warm-up.{kind}")), tmp_path)
    settings = DataSettings(path=save(rows, tmp_path / f"five-megabytes.{kind}"))
    tracemalloc.start()
    try:
        answers = read_by_question(settings, tmp_path).answers
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1_000_000

    before, scanned = pa.total_allocated_bytes(), 0
    for batch in answers.to_batches(columns=["answer"]):
        time.sleep(0.002)
        scanned += len(batch)
        assert pa.total_allocated_bytes() - before < 1_000_000
    assert scanned == answers.count_rows() == 500


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_too_many_rows_are_refused_before_any_is_checked(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ANSWERS", 3)
    rows = [{"question": "Why?", "answer": "heat", "label": "unheard of"}] * 4
    with pytest.raises(InputError, match="has at least 4 answers, past the limit of 3"):
        read_by_question(DataSettings(path=save(rows, tmp_path / f"answers.{kind}")), tmp_path)


def test_a_scratch_folder_that_cannot_be_written_is_named(tmp_path):
    path = save([{"question": "Why?", "answer": "heat"}], tmp_path / "answers.csv")
    with pytest.raises(JobError, match=r"Cannot sort the answers in .*answers\.csv/scratch"):
        read_by_question(DataSettings(path=path), tmp_path / "answers.csv" / "scratch")
