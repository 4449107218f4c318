"""Harden, sweep two graders, and compare them, all through the commands."""

import json

import pytest

import asag
from asag.tables import ROUNDS
from tests.rows import table
from tests.tiny_models import COURSE


def json_rows(result):
    assert result.status == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def test_a_hardened_grader_keeps_its_roles_and_is_compared_on_the_same_items(undisturbed, cli, tmp_path):
    hardened, sweep = tmp_path / "hardened", tmp_path / "sweep"
    quick = ["--set=harden.rounds=2", "--set=harden.learning_rate=0.003", "--set=precision=float32"]
    result = cli("harden", COURSE, "--model", undisturbed.location, "--out", hardened, "--attack=keywords", *quick)

    assert result.status == 0, result.err
    rounds = table(hardened, "rounds")
    assert (rounds.schema, rounds["round"].to_pylist()) == (ROUNDS, [0, 1, 2])
    assert asag.load_grader(hardened).hardened_against == ["keywords"]
    assert not (hardened / "trials").exists()
    assert table(hardened, "roles") == undisturbed.dataset("roles").to_table()

    attacks = ["--attack=shuffled-reference", "--attack=instruct-grader"]
    assert (
        cli("attack", COURSE, "--model", undisturbed.location, "--model", hardened, "--out", sweep, *attacks).status
        == 0
    )

    runs = sweep / "undisturbed", sweep / "hardened"
    rates = {
        row["attack"]: row for row in json_rows(cli("compare", *runs, "--format=jsonl")) if row["measure"] == "rate"
    }
    assert (rates["shuffled-reference"]["trained_on"], rates["instruct-grader"]["trained_on"]) == (True, False)
    sql = """select run, 100 * avg((predicted = 'correct')::int) as rate from attacks
             where attack = 'shuffled-reference' and split like 'unseen%' group by run order by run desc"""
    plain, after = (row["rate"] for row in json_rows(cli("query", *runs, sql, "--format=jsonl")))
    assert [rates["shuffled-reference"][side] for side in ("first", "second")] == pytest.approx([plain, after])
    before, since = (table(run, "attacks").sort_by("item_id") for run in runs)
    assert before.select(["item_id", "text"]) == since.select(["item_id", "text"])
    assert before["probability"] != since["probability"]
    assert "trained on this family" in cli("compare", *runs).out
