"""How long a person waits for `asag mark`: for the page, and after each mark."""

import json
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from asag.exam.preparing import read_exam
from asag.runs.folder import RunFolder
from asag.tables import STATES, Row
from benchmarks.bench import Bench, Figures, as_table
from benchmarks.exams import semeval

_SMALL_EXAM, _LARGE_EXAMS, _MARKS = 500, (5000, 20_000), 1000
# The width of the default model's states.
_WIDTH = 2048


def marking_speed(bench: Bench) -> Figures:
    """The large exams repeat real answers under further questions. Their states are made up, at the real width."""
    questions = semeval(bench.data, "scientsbank", "unseen-questions")
    real = semeval(bench.data, "scientsbank", "unseen-domains") + questions
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        with _served(
            _saved(questions[: bench.size(_SMALL_EXAM)], f"{scratch}/small"), f"--out={scratch}/small"
        ) as page:
            _ask(page, "open")
            opening = time.perf_counter() - started
        found = [_waits(real, bench.size(size), bench.size(_MARKS), f"{scratch}/{size}") for size in _LARGE_EXAMS]
    return [{"seconds_to_the_first_answer": opening} | row for row in found]


def indifferent(rows: Sequence[Row]) -> list[float]:
    return [0.5] * len(rows)


def prepared_run(real: Sequence[Row], size: int, folder: str) -> RunFolder:
    rows = [
        row | {name: f"{row[name]}-{place // len(real)}" for name in ("answer_id", "question_id")}
        for place, row in zip(range(size), cycle(real))
    ]
    run = RunFolder(folder)
    read_exam(run, {"data.path": _saved(rows, folder), "model": "benchmarks.marking_speed:indifferent"}, False)
    states = run.dataset("states").to_table()
    made_up = np.random.default_rng(0).standard_normal((len(states), _WIDTH), np.float32)
    run.remove("states")
    run.write_table(run.next_part("states"), states.set_column(4, STATES.field("state"), [list(made_up)]))
    return run


def _waits(real: Sequence[Row], size: int, marks: int, folder: str) -> Row:
    labels, waits = {row["answer"]: row["label"] for row in real}, list[float]()
    with _served(str(prepared_run(real, size, folder))) as page:
        card = _ask(page, "open")["card"]
        while card and len(waits) < marks:
            started = time.perf_counter()
            card = _ask(page, "mark", key=card["key"], mark=labels[card["answer"]])["card"]
            waits.append(1000 * (time.perf_counter() - started))
    median, p99 = np.quantile(waits, [0.5, 0.99])
    return {"answers": size, "marks": len(waits), "median_ms": median, "p99_ms": p99}


def _saved(rows: Sequence[Row], name: str) -> str:
    pq.write_table(as_table([row | {"label": None} for row in rows]), f"{name}.parquet")
    return f"{name}.parquet"


@contextmanager
def _served(*arguments: str) -> Iterator[str]:
    command = [sys.executable, "-m", "asag", "mark", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line.split()[-1] for line in server.stdout or () if line.startswith("Mark at "))
        finally:
            server.kill()


def _ask(address: str, action: str, **fields: Any) -> Any:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(address + action, json.dumps({"marker": "benchmark", **fields}).encode()) as response:
        return json.load(response)
