"""Data sets as researchers publish them."""

import json
import re
import shlex

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from asag.data import read_answers
from asag.errors import InputError


def with_class_labels(names, labels):
    features = {"label": {"names": names, "_type": "ClassLabel"}, "answer": {"dtype": "string", "_type": "Value"}}
    columns = {"question": ["Why?"] * len(labels), "answer": list(map(str, labels)), "label": labels}
    return pa.table(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})


def test_numbered_labels_take_their_names_from_the_file(tmp_path):
    table = with_class_labels(["correct", "incorrect"], [0, 1, -1])
    pq.write_table(table, tmp_path / "a.parquet")
    for source in (table, tmp_path / "a.parquet"):
        assert read_answers(source)["label"].to_pylist() == ["correct", "incorrect", None]


def test_finer_labels_name_the_setting_that_reads_them():
    table = with_class_labels(["correct", "irrelevant"], [0, 1])
    with pytest.raises(InputError, match=r"data\.labels=5way"):
        read_answers(table)
    assert read_answers(table, labels="5way")["label"].to_pylist() == ["correct", "irrelevant"]


@pytest.mark.parametrize(
    "splits",
    [
        {"train-00000-of-00002.csv": "train", "test_uq-00000.csv": "unseen-questions", "validation.csv": "dev"},
        {"train/0.csv": "train", "test/0.csv": "test", "extra.csv": None},
        {"test 1.csv": None, "test 2.csv": None, "contest.csv": None},
    ],
)
def test_files_that_are_named_after_splits_give_them(tmp_path, caplog, splits):
    for name in splits:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"question,answer\nWhy?,{name}\n")
    assert {row["answer"]: row["split"] for row in read_answers(tmp_path).to_pylist()} == splits
    assert ("from the files' names" in caplog.text) == any(splits.values())


@pytest.mark.parametrize(
    ("answers", "questions", "header", "column", "expected"),
    [
        ("Set,answer\n4,a\n", "id,question\n4,Why?\n", "Set", "question_id", ["4"]),
        ("ID,question,answer\n2.1,Why?,a\n2.1,Why?,b\n2.2,How?,c\n", None, None, "question_id", ["2.1", "2.1", "2.2"]),
        ("Response ID,question,answer\n8,Why?,a\n8,How?,b\n", None, None, "student_id", ["8", "8"]),
    ],
)
def test_the_flag_that_a_message_names_makes_the_file_readable(
    cli, tmp_path, answers, questions, header, column, expected
):
    (tmp_path / "a.csv").write_text(answers)
    (tmp_path / "q.csv").write_text(questions or "")
    command = ["check", tmp_path / "a.csv", "--rows", *(["--questions", tmp_path / "q.csv"] if questions else [])]
    [advice] = re.findall(r"(--column .*)\.$", cli(*command).err)
    followed = cli(*command, *shlex.split(advice.replace("HEADER", header or "")))
    assert [json.loads(line)[column] for line in followed.out.splitlines()] == expected


def test_a_key_that_matches_nothing_names_the_headers_to_rename(read_file, tmp_path):
    key, answers = tmp_path / "key.csv", "question_id,answer\n3,a\n"
    key.write_text("Item,Question,Accepted\n3,Why?,So\n")
    with pytest.raises(InputError, match=r"'Item', 'Accepted'.*`question_id`.*`reference`"):
        read_file(answers, questions=key)
    key.write_text("question_id,Question,reference\n3,Why?,So\n")
    assert read_file(answers, questions=key)[0]["references"] == ["So"]


def test_an_id_in_a_table_of_scores_is_no_header_of_moodles(read_file):
    with pytest.raises(InputError, match="no 'answer' column among 'key', 'first', 'second'"):
        read_file("key,first,second\nresponse_7,3,2.5\n")
