"""No command lets a file's text steer the terminal."""

import csv
import io

import pytest

from asag.progress import Progress
from tests.data.layouts import save

HOSTILE = "a\x1b[2Jb\x07\x9bc"
GRADER = "tests.pipeline.own_graders:length"


def is_spelled_out(printed):
    return not {"\x1b", "\x07", "\x9b"} & set(printed) and "[2Jb" in printed


@pytest.fixture
def answers(tmp_path):
    header = ["question_id", "question", "reference", "corpus", "answer", "label"]
    rows = [[HOSTILE, HOSTILE, "So", HOSTILE, text, label] for text, label in (("line\r=1+1", 1), (HOSTILE, 0))]
    return save(tmp_path / "a.csv", [header, *rows])


def test_check_and_error_messages_spell_out_escapes(cli, answers):
    assert is_spelled_out(cli("check", answers).out)
    assert is_spelled_out(cli("check", answers, "--set", "data.corpus=other").err)


def test_progress_lines_spell_out_escapes(capsys):
    Progress().say(HOSTILE)
    assert is_spelled_out(capsys.readouterr().err)


@pytest.mark.usefixtures("without_ray")
def test_queries_and_tables_spell_out_escapes_and_a_carriage_return_starts_no_row(cli, answers, tmp_path):
    run = tmp_path / "run"
    assert cli("grade", answers, "--model", GRADER, "--out", run).status == 0
    assert is_spelled_out(cli("evaluate", run).out)
    for output in ("table", "jsonl", "csv"):
        printed = cli("query", run, "select answer from answers order by 1", "--format", output).out
        assert is_spelled_out(printed)
    assert list(csv.reader(io.StringIO(printed, newline="")))[2:] == [["line\r=1+1"]]
