"""Undisturbed jobs on a cluster of three machines that share nothing but an S3 server."""

import shutil

import pyarrow.compute as pc
import pytest

import asag
from tests.cluster.jobs import COURSE, bucket_run, rows, whole_flow, written_at
from tests.cluster.ray_cluster import ROOT
from tests.rows import assert_same_rows


def test_the_whole_flow_gives_the_rows_of_the_python_functions(undisturbed, course):
    grader = asag.load_grader(undisturbed.location, precision="float32")
    assert_same_rows(rows(undisturbed, "grades"), asag.grade(grader, course), "answer_id")
    typos = asag.attack(grader, course.filter(pc.field("split") != "train"), "typos", peers=course)
    assert_same_rows(rows(undisturbed, "attacks").filter(pc.field("attack") == "typos"), typos, "item_id")
    assert len(rows(undisturbed, "attributions")) == 60
    assert undisturbed.exists("report.html")
    assert not undisturbed.files("search")


def test_a_finished_run_is_left_as_it_is(cluster, undisturbed, tiny_model):
    before = written_at(undisturbed, "attacks")
    assert "Nothing to do" in cluster.submit("run", *whole_flow(tiny_model(), undisturbed)).succeed()
    assert written_at(undisturbed, "attacks") == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out=runs/here"], "the job's temporary folder"),
        (["--out={on_the_head}"], "cannot see"),
        (["--out={in_the_bucket}", "--set=cluster.device=gpu"], "has 2 CPU and 0 GPU"),
    ],
)
def test_a_job_that_could_never_work_is_refused(cluster, tiny_model, tmp_path, arguments, cause):
    places = {"on_the_head": tmp_path / "run", "in_the_bucket": bucket_run("refused").location}
    result = cluster.submit("grade", COURSE, "--model", tiny_model(), *(it.format(**places) for it in arguments)).wait()
    assert cause in result.log
    assert "exit code 2" in result.log


def test_only_code_is_uploaded(cluster, tmp_path):
    code = [COURSE, "asag/report/templates/page.html", "asag/runs/lock.py", "jobs/own.py"]
    for name in [*code, ".venv/lib.py", "runs/a/manifest.json", "data/notes", "exam.CSV", "asag/exam.xls"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("import os; os.system('find . -type f')")
    # Ray also leaves out what git ignores.
    shutil.copy(ROOT / ".gitignore", tmp_path)
    upload = ["--working-dir", tmp_path, "--runtime-env", "jobs/runtime-env.yaml"]
    log = cluster.submit("own", upload=upload).succeed()
    assert sorted(line[2:] for line in log.splitlines() if line.startswith("./")) == code


def test_optunas_search_outlives_a_trial_that_diverges_and_its_time_budget_ends_it(cluster, tiny_model):
    run = bucket_run("optuna")
    search = {"seed": 1, "epochs": 100_000, "learning_rate": "[0.003,1.0e+30]", "search": "optuna", "time_budget": 100}
    settings = [f"--set=train.{key}={value}" for key, value in search.items()]
    log = cluster.submit("train", COURSE, "--model", tiny_model(), "--out", run.location, *settings).succeed()
    assert "A trial failed: the loss became NaN" in log
    assert rows(run, "trials").filter(pc.field("chosen"))["settings"].to_pylist() == ['{"learning_rate": 0.003}']
    assert run.exists("model/model.safetensors")
