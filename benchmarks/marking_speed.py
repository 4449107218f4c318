"""How long a person waits for `asag mark`: for the page, and after each mark."""

import json
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from transformers import AutoModelForSequenceClassification

from asag.exam.settings import MARKING_MODEL
from asag.grader import model_files, pretrained
from asag.tables import Row
from benchmarks.bench import Bench, Figures, as_table
from benchmarks.exams import semeval

_SMALL_EXAM, _LARGE_EXAM, _MARKS = 500, 5000, 1000


def marking_speed(bench: Bench) -> Figures:
    """The large exam is read by one untrained layer of the default model's width, so that its states cost as much."""
    questions = semeval(bench.data, "scientsbank", "unseen-questions")
    large = (semeval(bench.data, "scientsbank", "unseen-domains") + questions)[: bench.size(_LARGE_EXAM)]
    labels, folder = {row["answer"]: row["label"] for row in large}, model_files.model_folder(MARKING_MODEL)
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        with _served(questions[: bench.size(_SMALL_EXAM)], Path(scratch, "small")) as address:
            _ask(address, "open")
            opening = time.perf_counter() - started
        config = pretrained.load_config(folder)
        config.update({"num_hidden_layers": 1, "intermediate_size": 16})
        AutoModelForSequenceClassification.from_config(config).save_pretrained(f"{scratch}/model")
        pretrained.load_tokenizer(folder).save_pretrained(f"{scratch}/model")
        with _served(large, Path(scratch, "large"), f"--model={scratch}/model") as address:
            card, waits = _ask(address, "open")["card"], list[float]()
            while card and len(waits) < bench.size(_MARKS):
                started = time.perf_counter()
                card = _ask(address, "mark", key=card["key"], mark=labels[card["answer"]])["card"]
                waits.append(1000 * (time.perf_counter() - started))
    median, p99 = np.quantile(waits, [0.5, 0.99])
    return [{"seconds_to_the_first_answer": opening, "marks": len(waits), "median_ms": median, "p99_ms": p99}]


@contextmanager
def _served(rows: Sequence[Row], run: Path, *options: str) -> Iterator[str]:
    data = run.with_suffix(".parquet")
    pq.write_table(as_table([row | {"label": None} for row in rows]), data)
    command = [sys.executable, "-m", "asag", "mark", str(data), f"--out={run}", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line.split()[-1] for line in server.stdout or () if line.startswith("Mark at "))
        finally:
            server.kill()


def _ask(address: str, action: str, **fields: Any) -> Any:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(address + action, json.dumps({"marker": "benchmark", **fields}).encode()) as response:
        return json.load(response)
