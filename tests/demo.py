"""Fixtures: the one Ray flow of `make test`, a copy of its run, and a guard against starting Ray."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.isolation import LOOPBACK_ONLY, can_isolate, can_run

QUICK = {
    "precision": "float32",
    "train.learning_rate": "0.003",
    "train.seed": "[1,2]",
    "train.epochs": "2",
    "train.frozen_layers": "0",
    "train.average_seeds": "true",
    "explain.limit": "20",
    "attack.limit": "null",
    "attack.random_items": "20",
    "attack.explained_answers": "20",
}


@pytest.fixture(scope="session")
def demo(tiny_model, tmp_path_factory):
    """One real `asag demo` on Ray, with every connection that any of its processes tries written to `trace`."""
    scratch = tmp_path_factory.mktemp("demo")
    run, trace, home = scratch / "run", scratch / "trace.txt", scratch / "home"
    home.mkdir()
    arguments = ["demo", "--model", str(tiny_model()), *(f"--set={key}={value}" for key, value in QUICK.items())]
    tracer = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-s",
        "0",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
        "-o",
        str(trace),
    ]
    prefix = (LOOPBACK_ONLY if can_isolate() else []) + (tracer if can_run(*tracer, "true") else [])
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    result = subprocess.run(
        [*prefix, sys.executable, "-m", "asag", *arguments, "--out", "run"],
        cwd=scratch,
        env=environment | {"HOME": str(home)},
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return SimpleNamespace(run=run, trace=trace, home=home, arguments=arguments, result=result)


@pytest.fixture
def finished_run(demo, tmp_path):
    return shutil.copytree(demo.run, tmp_path / "run")


@pytest.fixture
def without_ray(monkeypatch):
    def refuse():
        raise AssertionError("Ray was started")

    monkeypatch.setattr("asag.pipeline.executors.ray_session", refuse)
