"""How a job grows with its answers and with its pool, on models so small that they hide nothing."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from transformers import AutoModelForSequenceClassification

from asag.grader import pretrained
from asag.runs.folder import RunFolder
from benchmarks.bench import Bench, Figures

_ANSWERS_IN_A_COPY = 10_000
_COPIES = (2, 20)
_SWEEP = ["shuffle", "append-other-answer"]
_TINY = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
_GPUS, _COPIES_FOR_GPUS = 64, 10


def growth(bench: Bench) -> Figures:
    """The last row has the ratios, and what each further row of the attacks table costs in all the processes."""
    with tempfile.TemporaryDirectory() as scratch:
        model, figures = save_tiny_model(bench.folder, Path(scratch, "model")), []
        for copies in _COPIES:
            data, run = save_copies(bench, copies, Path(scratch)), RunFolder(Path(scratch, f"run-{copies}"))
            options = [f"--model={model}", f"--out={run}", *(f"--attack={name}" for name in _SWEEP)]
            measured = run_on_ray("attack", str(data), *options, "--set=precision=float32")
            figures.append({name: run.dataset(name).count_rows() for name in ("answers", "attacks")} | measured)
    small, large = figures
    further = 1000 * (large["cpu_seconds"] - small["cpu_seconds"]) / (large["attacks"] - small["attacks"])
    ratios = {name: large[name] / small[name] for name in small}
    return [row | {"cpu_ms_a_further_row": cost} for row, cost in ((small, None), (large, None), (ratios, further))]


def many_gpus(bench: Bench) -> Figures:
    """Ray is told that this machine has 64 GPUs, and a grader that only waits stands in for each one's work."""
    with tempfile.TemporaryDirectory() as scratch:
        data, notes = save_copies(bench, _COPIES_FOR_GPUS, Path(scratch)), Path(scratch, "notes")
        notes.mkdir()
        environment = {
            "RAY_OVERRIDE_RESOURCES": json.dumps({"CPU": _GPUS + 2, "GPU": _GPUS}),
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "NOTES": str(notes),
        }
        options = ["--model=benchmarks.waiting_grader:grade", f"--out={scratch}/run"]
        run_on_ray("grade", str(data), *options, environment=environment)
        graded = [sum(map(int, note.read_text().split())) for note in notes.iterdir()]
    return [{"gpus": _GPUS, "that_got_work": len(graded), "fewest_answers": min(graded), "most_answers": max(graded)}]


def save_copies(bench: Bench, copies: int, folder: Path) -> Path:
    """Each with ids and texts of its own, so that no memory of a scored input saves work."""
    answers = bench.sample(bench.semeval.filter(pc.field("corpus") == "scientsbank"), _ANSWERS_IN_A_COPY)
    tables = []
    for number in range(copies):
        copy = answers
        for name in ("answer_id", "answer"):
            numbered = pc.binary_join_element_wise(answers[name], str(number), " ")
            copy = copy.set_column(answers.schema.get_field_index(name), name, numbered)
        tables.append(copy)
    pq.write_table(pa.concat_tables(tables), folder / "answers.parquet")
    return folder / "answers.parquet"


def save_tiny_model(like: Path, folder: Path) -> Path:
    config = pretrained.load_config(like)
    # Weights this wide make the output turn with the input, so that IG needs further steps as on a real grader.
    config.update(_TINY | {"initializer_range": 0.5})
    torch.manual_seed(0)
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    pretrained.load_tokenizer(like).save_pretrained(folder)
    return folder


def run_on_ray(*arguments: str, environment: Mapping[str, str] = {}) -> dict[str, float]:
    """The command's time, the CPU time of all its processes, and the highest peak of memory among each kind of them.

    Nobody waits for Ray's workers, so each process is read twice a second while it lives. Needs Linux's /proc.
    """
    command = [sys.executable, "-m", "asag", *arguments, "--set=cluster.executor=ray"]
    peaks: dict[str, float] = defaultdict(float)
    cpu_seconds: dict[psutil.Process, float] = {}
    started = time.perf_counter()
    with psutil.Popen(command, env={**os.environ, **environment}, stdout=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            for process in [driver, *driver.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess, OSError):
                    cpu_seconds[process] = sum(process.cpu_times()[:2])
                    if kind := "driver_gb" if process is driver else _kind_of_worker(process):
                        peaks[kind] = max(peaks[kind], _peak_gb(process))
            time.sleep(0.5)
    if driver.returncode:
        raise subprocess.CalledProcessError(driver.returncode, command)
    times = {"seconds": time.perf_counter() - started, "cpu_seconds": sum(cpu_seconds.values())}
    return times | dict(sorted(peaks.items()))


def _kind_of_worker(process: psutil.Process) -> str | None:
    title = " ".join(process.cmdline())
    return "actor_gb" if "ModelActor" in title else "text_worker_gb" if title.startswith("ray::MapBatches") else None


def _peak_gb(process: psutil.Process) -> float:
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 / 1e9 if found else 0.0
