"""What Ray adds to a job of about five minutes. The job runs every explainer, so it also ranks them."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

from asag.attribution.methods import METHODS
from asag.attribution.omissions import find_omissions
from asag.attribution.table import explain
from asag.runs.folder import RunFolder
from asag.runs.results import evaluate_run
from benchmarks.bench import Bench, Figures

_ANSWERS = 150


def ray_overhead(bench: Bench) -> Figures:
    """Ray's side is the whole command: imports, start-up, loading the model and writing. The other is only the work."""
    answers = bench.sample(bench.short, _ANSWERS)
    with tempfile.TemporaryDirectory() as scratch:
        data, run = Path(scratch, "answers.parquet"), Path(scratch, "run")
        pq.write_table(answers, data)
        command = [sys.executable, "-m", "asag", "explain", str(data), f"--model={bench.folder}", f"--out={run}"]
        started = time.perf_counter()
        subprocess.run([*command, *(f"--method={name}" for name in METHODS)], check=True, capture_output=True)
        with_ray = time.perf_counter() - started
        ranking = evaluate_run(RunFolder(run))["faithfulness"].drop_columns(["variant", "floor", "measured"])

    bench.default.forget()
    started = time.perf_counter()
    for name in METHODS:
        explain(bench.default, answers, name)
    find_omissions(bench.default, answers)
    in_process = time.perf_counter() - started
    times = {"ray_seconds": with_ray, "in_process_seconds": in_process, "overhead": with_ray / in_process - 1}
    return [times, *ranking.to_pylist()]
