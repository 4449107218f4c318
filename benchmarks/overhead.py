"""What a job spends beside its model: on Ray, and on text."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from asag.attribution.methods import METHODS
from asag.attribution.table import explain
from asag.runs.folder import RunFolder
from asag.runs.results import evaluate_run
from benchmarks.bench import Bench, Figures
from benchmarks.scale import save_tiny_model

_ROOT = Path(__file__).parents[1]
_JOB_SECONDS, _TIMED_ANSWERS, _ATTACKED = 300, 16, 1000
_EARLIER_COMMIT = "ddd923b"
# Runs under either commit. It prints the rows of the default sweep, and the processor's time outside the network.
_TEXT_WORK = """
import sys, time, asag
grader, answers = asag.load_grader(sys.argv[1], precision="float32"), asag.read_answers(sys.argv[2])
asag.attack(grader, answers[:10])
stamps = []
grader.network.register_forward_pre_hook(lambda *_: stamps.append(-time.process_time()))
grader.network.register_forward_hook(lambda *_: stamps.append(time.process_time()))
started = time.process_time()
rows = len(asag.attack(grader, answers[10:]))
print(rows, time.process_time() - started - sum(stamps))
"""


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


def text_work(bench: Bench) -> Figures:
    """All of a sweep but the network's passes, on one thread, beside the first release. Needs the git history."""
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.run(
            ["git", "archive", _EARLIER_COMMIT, "asag"], cwd=_ROOT, check=True, capture_output=True
        )
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(scratch, filter="data")
        data, model = Path(scratch, "answers.parquet"), save_tiny_model(bench.folder, Path(scratch, "model"))
        pq.write_table(bench.sample(bench.short, _ATTACKED), data)
        earlier, now = (_milliseconds_a_row(code, model, data) for code in (Path(scratch), _ROOT))
    return [{f"ms_at_{_EARLIER_COMMIT}": earlier, "ms_now": now, "ratio": now / earlier}]


def _milliseconds_a_row(code: Path, model: Path, data: Path) -> float:
    environment = os.environ | {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    command = [sys.executable, "-c", _TEXT_WORK, str(model), str(data)]
    rows, seconds = subprocess.run(command, cwd=code, env=environment, check=True, capture_output=True).stdout.split()
    return 1000 * float(seconds) / int(rows)
