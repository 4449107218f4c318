"""Whole jobs through Ray, as a user runs them: whether they agree with the CPU, and how busy they keep the GPU."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import torch

import asag
from asag.grader.cross_encoder.fast.gpu import IS_OFF
from asag.runs.folder import RunFolder
from asag.tables import TRAIN
from benchmarks.gpu.checks import Check, at_least, at_most
from benchmarks.gpu.setup import Setup
from benchmarks.scale import save_copies

_TINY_RUN = [
    "data.limit=24",
    "train.seed=1",
    "train.epochs=1",
    "train.robust=false",
    "explain.limit=3",
    "attack.limit=3",
]
_GRADES_COMPARED = 2000
# Shows that training on the GPU learns: calling every answer incorrect would get 0.58.
_LEAST_ACCURACY = 0.65
# What bfloat16 may cost beside float32. The last is the L1 distance between an answer's word scores, over their size.
_SAME_GRADES, _PROBABILITY_ERROR, _WORD_ERROR = 0.99, 0.01, 0.1
# Of 10,000 answers each.
_COPIES = 10
_BUSY = 0.85
_SECONDS_BETWEEN_SAMPLES = 0.2


def semeval(setup: Setup) -> Iterator[Check]:
    bench, run = setup.small, RunFolder(setup.small.out / "run")
    settings = [f"--set={setting}" for setting in _TINY_RUN if setup.tiny]
    data = f"--data={bench.data / 'semeval-3way.zip'}"
    yield from _job("semeval", "run", "semeval", data, f"--model={bench.model}", f"--out={run}", *settings)
    on_cpu = asag.load_grader(str(run), "cpu", precision="float32")
    answers = run.dataset("answers").to_table()

    grades = run.dataset("grades").to_table()
    unseen = _paired(grades, _answers_of(answers, grades).filter(pc.field("split") != TRAIN))
    accuracy = fmean(grade["predicted"] == answer["label"] for grade, answer in unseen)
    yield at_least("accuracy on the test sets", accuracy, _LEAST_ACCURACY, needs_gpu=True)
    sample = bench.sample(_answers_of(answers, grades), _GRADES_COMPARED)
    pairs = _paired(grades, asag.grade(on_cpu, sample))
    same = fmean(found["predicted"] == expected["predicted"] for found, expected in pairs)
    yield at_least("share of grades that are the CPU's", same, _SAME_GRADES, needs_gpu=True)
    error = fmean(abs(found["probability"] - expected["probability"]) for found, expected in pairs)
    yield at_most("mean distance from the CPU's probabilities", error, _PROBABILITY_ERROR)

    for method in ("ig", "shap"):
        rows = run.dataset("attributions").to_table(filter=pc.field("method") == method)
        pairs = _paired(rows, asag.explain(on_cpu, _answers_of(answers, rows), method, faithfulness=False))
        error = float(np.median([_word_error(found, expected) for found, expected in pairs if expected["words"]]))
        yield at_most(f"median distance from the CPU's {method}", error, _WORD_ERROR)


def busy(setup: Setup) -> Iterator[Check]:
    """Start-up ends when the first results are stored, and the measure ends with the last."""
    data = save_copies(setup.small, _COPIES, setup.small.out)
    for name, command, bench, table, options in (
        ("ig", "explain", setup.small, "attributions", ["--method=ig"]),
        ("shap", "explain", setup.small, "attributions", ["--method=shap"]),
        ("sweep", "attack", setup.large, "attacks", ["--attack=shuffle", "--attack=append-other-answer"]),
    ):
        run = RunFolder(bench.out / name)
        arguments = [command, str(data), f"--model={bench.model}", f"--out={run}", "--set=cluster.max_actors=1"]
        checks, samples = _while_sampling(partial(_job, name, *arguments, *options))
        yield from checks
        stored = [Path(run.path(file)).stat().st_mtime for file in run.files(table)]
        yield Check(f"{name}, seconds from the first results to the last", max(stored) - min(stored))
        yield at_least(f"{name}, share of that time busy", busy_share(samples, stored), _BUSY, needs_gpu=True)


def busy_share(samples: dict[float, float], stored: list[float]) -> float:
    """`samples` go by their time. NaN, which meets no target, if none was taken while results were being stored."""
    start, stop = min(stored), max(stored)
    return fmean([share for when, share in samples.items() if start <= when <= stop] or [np.nan])


def _job(name: str, *arguments: str) -> list[Check]:
    device = "gpu" if torch.cuda.is_available() else "cpu"
    command = [sys.executable, "-m", "asag", *arguments, "--set=cluster.executor=ray", f"--set=cluster.device={device}"]
    started, gave_way = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as job:
        for line in job.stderr or ():
            print(line, end="", file=sys.stderr)
            gave_way += IS_OFF in line
    if job.returncode:
        raise subprocess.CalledProcessError(job.returncode, command)
    seconds = time.perf_counter() - started
    return [Check(f"{name}, seconds in all", seconds), at_most(f"{name}, shortcuts that gave way", gave_way, 0)]


def _while_sampling(work: Callable[[], list[Check]]) -> tuple[list[Check], dict[float, float]]:
    samples = {}
    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(work)
        while not job.done():
            samples[time.time()] = _busiest_gpu() if torch.cuda.is_available() else psutil.cpu_percent() / 100
            time.sleep(_SECONDS_BETWEEN_SAMPLES)
    return job.result(), samples


def _busiest_gpu() -> float:
    """The share of the last moment in which a kernel ran. The job has one actor, on whichever GPU Ray gave it."""
    query = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
    return max(map(float, subprocess.check_output(query, text=True).split())) / 100


def _answers_of(answers: pa.Table, results: pa.Table) -> pa.Table:
    return answers.filter(pc.field("answer_id").isin(results["answer_id"].combine_chunks()))


def _paired(found: pa.Table, expected: pa.Table) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    by_id = {row["answer_id"]: row for row in found.to_pylist()}
    return [(by_id[row["answer_id"]], row) for row in expected.to_pylist()]


def _word_error(found: dict[str, Any], expected: dict[str, Any]) -> float:
    ours, exact = (np.array([word["score"] for word in row["words"]]) for row in (found, expected))
    return np.abs(ours - exact).sum() / np.abs(exact).sum()
