"""A release may compute a method in a new way, and a run that it resumes must not mix the two."""

from collections import Counter
from dataclasses import replace

import pytest

from asag.pipeline.stages import STAGES
from asag.runs.folder import RunFolder
from asag.runs.manifest import read_manifest
from tests.rows import table
from tests.tiny_models import COURSE

pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture
def explain(cli, tmp_path, monkeypatch):
    stage = STAGES["explain"]

    def run(algorithm, answers, *options):
        def tasks(*given):
            return [replace(task, algorithm=algorithm) for task in stage.tasks(*given)]

        monkeypatch.setitem(STAGES, "explain", replace(stage, tasks=tasks))
        work = ["--method=random", "--set=explain.omissions=false", f"--set=explain.limit={answers}", *options]
        result = cli("explain", COURSE, "--model=tests.pipeline.own_graders:overlap", "--out", tmp_path, *work)
        assert result.status == 0, result.err
        return result.err

    return run


def variants(run):
    return Counter(table(run, "attributions")["variant"].to_pylist())


def shards(run):
    return {file: file.read_bytes() for file in run.glob("attributions/*/*")}


@pytest.mark.parametrize(
    ("options", "old", "new"),
    [([], "default", "algorithm=2"), (["--set=explain.seed=3"], "seed=3", "seed=3,algorithm=2")],
)
def test_a_new_algorithm_leaves_the_stored_rows_and_does_all_its_answers_apart(explain, tmp_path, options, old, new):
    explain(1, 4, *options)
    stored = shards(tmp_path)
    assert "Nothing to do" in explain(2, 4, *options)

    assert f"under the variant {new}." in explain(2, 6, *options)
    assert variants(tmp_path) == {old: 4, new: 6}
    assert stored.items() < shards(tmp_path).items()

    again = explain(2, 6, *options)
    assert ("Nothing to do" in again, "algorithm" in again.replace(str(tmp_path), "")) == (True, False)
    explain(2, 7, *options)
    assert variants(tmp_path) == {old: 4, new: 7}


def test_a_run_that_the_new_algorithm_began_keeps_the_usual_variant(explain, tmp_path):
    explain(2, 4)
    explain(2, 6)
    assert variants(tmp_path) == {"default": 6}


def test_a_shard_of_a_release_that_named_no_algorithm_is_of_the_first(explain, tmp_path):
    explain(2, 4)
    run = RunFolder(tmp_path)
    (name,), (receipt,) = run.files("attributions"), run.receipts("attributions")
    del receipt["algorithm"]
    run.write_table(name, run.dataset("attributions").to_table(), receipt)
    manifest = read_manifest(run)
    manifest.stages["explain"].unfinished[name.rpartition("-")[0] + "-"] = "random"
    manifest.save(run)

    explain(2, 6)

    assert variants(tmp_path) == {"default": 4, "algorithm=2": 6}
    assert read_manifest(run).stages["explain"].unfinished == {}


def test_repair_makes_a_shard_that_was_set_apart_again(explain, tmp_path):
    explain(1, 4)
    stored = shards(tmp_path)
    explain(2, 6)
    (file,) = shards(tmp_path).keys() - stored.keys()
    file.write_bytes(b"half a file")
    explain(2, 6, "--repair")
    assert variants(tmp_path) == {"default": 4, "algorithm=2": 6}
