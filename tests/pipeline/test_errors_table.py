from pathlib import Path

from asag.tables import ERRORS
from tests.rows import table
from tests.tiny_models import COURSE


def test_answers_that_fail_are_counted_and_tried_again(cli, tiny_model, course, tmp_path, monkeypatch):
    monkeypatch.setenv("REPAIRED", str(tmp_path / "repaired"))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    run = tmp_path / "run"
    command = ["attack", COURSE, "--model", tiny_model(), "--out", run, "--attack=tests.pipeline.own_attacks:brittle"]
    wet = {row["answer_id"] for row in course.to_pylist() if "water" in row["answer"]}

    first = cli(*command)

    assert (first.status, f"{len(wet)} failed" in first.err) == (1, True)
    assert "ValueError: too wet" in first.err
    assert cli(*command, "--allow-errors").status == 0
    errors = table(run, "errors")
    assert errors.schema == ERRORS
    assert {(row["answer_id"], row["reason"]) for row in errors.to_pylist()} == {
        (answer_id, "ValueError: too wet.") for answer_id in wet
    }
    assert len(table(run, "attacks")) == len(course) - len(wet)
    assert f"ValueError: too wet. {len(wet)}" in " ".join(cli("evaluate", run).out.split())
    cli("report", run)
    page = (run / "report.html").read_text()
    assert f"{len(wet)} failed in" in page
    assert ("<dt>attack.seeds</dt>" in page, "<dt>train.seed</dt>" in page) == (True, False)

    (tmp_path / "repaired").touch()
    assert cli(*command).status == 0
    assert len(table(run, "errors")) == 0
    assert sorted(table(run, "attacks")["answer_id"].to_pylist()) == sorted(course["answer_id"].to_pylist())


def test_bad_input_that_only_a_worker_finds_gets_one_message(cli, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    attack = "--attack=tests.pipeline.own_attacks:counting"
    result = cli("attack", COURSE, "--model", tiny_model(), "--out", tmp_path, attack)
    assert result.status == 2
    assert result.err.splitlines()[-1].endswith("must return text or None, and returned int.")
