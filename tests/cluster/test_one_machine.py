"""Faults of the Ray that asag starts itself."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial

import psutil
import pyarrow.dataset as ds
import pytest

import asag
from asag.runs.folder import RunFolder
from asag.runs.manifest import read_manifest
from tests.cluster.network import is_alive, wait_for
from tests.cluster.ray_cluster import ROOT
from tests.rows import assert_same_rows, table
from tests.tiny_models import COURSE

ATTACK, SEEDS = "tests.cluster.pauses:slowly", list(range(16))


@pytest.fixture
def sweep(tiny_model, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def start(run):
        settings = [f"--attack={ATTACK}", f"--set=attack.seeds={SEEDS}", "--set=precision=float32"]
        settings.append("--set=cluster.executor=ray")
        command = [sys.executable, "-m", "asag", "attack", COURSE, "--model", tiny_model(), "--out", run, *settings]
        # A shell starts its background jobs deaf to Ctrl-C, and their children inherit that.
        listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        return psutil.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, preexec_fn=listen)

    return start


def shards(run):
    return list(run.glob("attacks/*/*.parquet"))


def survivors(processes):
    with suppress(AssertionError):
        wait_for(lambda: not any(map(is_alive, processes)), seconds=30)
    return [process.cmdline() for process in processes if is_alive(process)]


def test_after_ctrl_c_a_kill_and_a_full_disk_nothing_is_left_behind_and_nothing_is_lost(
    sweep, tmp_path, tiny_model, course
):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", tmp_path], check=True)
    run, ballast = tmp_path / "run", tmp_path / "ballast"
    faults = {
        "asag: Interrupted.": lambda job: os.killpg(job.pid, signal.SIGINT),
        "": lambda job: job.kill(),
        "No space left on device": lambda _: subprocess.run(["cp", "/dev/zero", ballast], check=False),
    }
    for message, strike in faults.items():
        job, before = sweep(run), len(shards(run))
        wait_for(lambda before=before: len(shards(run)) > before)
        started = job.children(recursive=True)
        strike(job)
        _, said = job.communicate(timeout=120)
        assert job.returncode != 0
        assert message in said
        assert "Traceback" not in said
        assert survivors(started) == [], message
        assert ds.dataset(run / "attacks").count_rows() == len(shards(run)) * len(course)

    assert ATTACK in read_manifest(RunFolder(run)).note
    ballast.unlink()
    assert sweep(run).wait() == 0
    assert read_manifest(RunFolder(run)).note is None
    expected = asag.attack(asag.load_grader(tiny_model(), precision="float32"), course, ATTACK, seeds=SEEDS)
    assert_same_rows(ds.dataset(run / "attacks", partitioning="hive").to_table(), expected, "item_id")


def test_a_trial_that_is_stopped_early_leaves_its_cpus_to_later_work(tiny_model, tmp_path):
    search = {"seed": 1, "epochs": 24, "learning_rate": "[0.003,1.0e-9,2.0e-9]", "early_stopping": "true"}
    settings = [f"--set=train.{key}={value}" for key, value in (search | {"robust": "false"}).items()]
    settings += ["--set=train.calibration_share=0.2", "--set=cluster.cpus_per_actor=1"]
    command = [sys.executable, "-m", "asag", "train", COURSE, "--model", tiny_model(), "--out", tmp_path, *settings]
    # Each trial, and then the calibration, needs the only CPU.
    one_cpu = os.environ | {"RAY_OVERRIDE_RESOURCES": '{"CPU": 1}'}
    subprocess.run(command, env=one_cpu, check=True, timeout=600)
    trials = table(tmp_path, "trials").group_by("settings").aggregate([("epoch", "max")])
    assert len(trials) == 3
    assert min(trials["epoch_max"].to_pylist()) < max(trials["epoch_max"].to_pylist()) == 24
