"""Harden, sweep two graders, compare them, and have a blind sample graded, all through the commands."""

import csv
import json

import pytest

from asag.tables import ROUNDS
from tests.rows import table
from tests.tiny_models import COURSE


def json_rows(result):
    assert result.status == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def test_a_hardened_grader_keeps_its_roles_and_is_compared_on_the_same_items(demo, cli, tmp_path):
    hardened, sweep = tmp_path / "hardened", tmp_path / "sweep"
    quick = ["--set=harden.rounds=2", "--set=harden.learning_rate=0.003", "--set=precision=float32"]
    result = cli("harden", COURSE, "--model", demo.run, "--out", hardened, "--attack=keywords", *quick)

    assert result.status == 0, result.err
    rounds = table(hardened, "rounds")
    assert (rounds.schema, rounds["round"].to_pylist()) == (ROUNDS, [0, 1, 2])
    assert not (hardened / "trials").exists()
    assert table(hardened, "roles") == table(demo.run, "roles")

    attacks = ["--attack=shuffled-reference", "--attack=padding"]
    assert cli("attack", COURSE, "--model", demo.run, "--model", hardened, "--out", sweep, *attacks).status == 0

    runs = sweep / "run", sweep / "hardened"
    rates = {
        row["attack"]: row for row in json_rows(cli("compare", *runs, "--format=jsonl")) if row["measure"] == "rate"
    }
    assert (rates["shuffled-reference"]["trained_on"], rates["padding"]["trained_on"]) == (True, False)
    sql = """select run, 100 * avg((predicted = 'correct')::int) as rate from attacks
             where attack = 'shuffled-reference' and split like 'unseen%' group by run order by run desc"""
    plain, after = (row["rate"] for row in json_rows(cli("query", *runs, sql, "--format=jsonl")))
    assert [rates["shuffled-reference"][side] for side in ("first", "second")] == pytest.approx([plain, after])
    assert after < plain
    assert "trained on this family" in cli("compare", *runs).out


def test_a_blind_sheet_names_no_attack_and_its_grades_come_back(finished_run, cli, tmp_path):
    sheet = tmp_path / "sheet.csv"
    assert cli("export-blind", finished_run, "--to", sheet, "--size", 10).status == 0
    assert cli("export-blind", finished_run, "--to", sheet).status == 2
    header, *rows = csv.reader(sheet.open(encoding="utf-8-sig", newline=""))
    assert (header, len(rows)) == (["id", "question", "reference", "answer", "label"], 15)

    with sheet.open("w", encoding="utf-16", newline="") as saved:
        csv.writer(saved, delimiter=";").writerows([header, rows[0], *([*row[:-1], "Incorrect"] for row in rows[1:])])
    result = cli("import-blind", finished_run, sheet)

    assert "Read 14 grades. 1 rows have none yet." in result.out
    figures = json_rows(cli("query", finished_run, "from metrics_blind_grades", "--format=jsonl"))
    assert {row["accepted_by_people"] for row in figures} == {0}
