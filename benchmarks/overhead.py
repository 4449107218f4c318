"""What a job spends on Ray."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from asag.attribution.methods import METHODS
from asag.attribution.table import explain
from asag.report.results import evaluate_run
from asag.runs.folder import RunFolder
from benchmarks.bench import Bench, Figures

_JOB_SECONDS, _TIMED_ANSWERS = 300, 16


def ray_overhead(bench: Bench) -> Figures:
    """The same whole command on each executor. It runs every explainer, so it also ranks them."""
    with tempfile.TemporaryDirectory() as scratch:
        data, seconds = Path(scratch, "answers.parquet"), {}
        pq.write_table(answers := _a_jobs_worth(bench), data)
        for executor in ("ray", "in-process"):
            options = [f"--model={bench.folder}", f"--out={scratch}/{executor}", f"--set=cluster.executor={executor}"]
            options += [f"--method={name}" for name in METHODS]
            started = time.perf_counter()
            subprocess.run([sys.executable, "-m", "asag", "explain", data, *options], check=True, capture_output=True)
            seconds[executor] = time.perf_counter() - started
        ranking = evaluate_run(RunFolder(f"{scratch}/ray"))["faithfulness"]
    times = {"answers": len(answers)} | seconds | {"overhead": seconds["ray"] / seconds["in-process"] - 1}
    return [times, *ranking.drop_columns(["variant", "floor", "measured"]).to_pylist()]


def _a_jobs_worth(bench: Bench) -> pa.Table:
    """As many answers as this machine explains in five minutes."""
    timed, grader = bench.sample(bench.short, _TIMED_ANSWERS), bench.default
    for answers in (timed[:1], timed):
        grader.forget()
        started = time.perf_counter()
        for name in METHODS:
            explain(grader, answers, name)
    return bench.sample(bench.short, round(_JOB_SECONDS * len(timed) / (time.perf_counter() - started)))
