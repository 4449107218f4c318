"""Speed beside Captum, shap and transformers, all in bfloat16 on one card, each peer at its best batch size."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa

import asag
from asag.attribution.settings import ExplainSettings
from asag.attribution.table import explaining_steps
from asag.data.peers import Peers
from asag.grader import hardware
from asag.grader.steps import Steps
from asag.review.grades import grading_steps
from asag.review.thresholds import ReviewSettings
from asag.text import TextSettings
from benchmarks.bench import Bench
from benchmarks.gpu.checks import Check, at_least
from benchmarks.gpu.setup import Setup
from benchmarks.scale import save_copies
from benchmarks.stock import BatchedStock


def ratios(setup: Setup) -> Iterator[Check]:
    # The stock tools do not measure faithfulness, so neither does ours here.
    ig, shap = (explaining_steps(it, ExplainSettings(faithfulness=False), TextSettings()) for it in ("ig", "shap"))
    grading = grading_steps(ReviewSettings())
    answers = asag.read_answers(save_copies(setup.small, 2, setup.small.out))
    for name, bench, count, ours, peer, batches, target in (
        ("IG beside Captum", setup.small, 2048, ig, BatchedStock.all_integrated_gradients, (8, 32, 128), 6),
        ("SHAP beside shap", setup.small, 128, shap, BatchedStock.all_shap_values, (64, 512), 20),
        ("grading beside transformers, small", setup.small, 10_000, grading, BatchedStock.all_log_odds, None, 2),
        ("grading beside transformers, large", setup.large, 10_000, grading, BatchedStock.all_log_odds, None, 2),
    ):
        # We warm up on other texts, so that nothing remembered saves us work.
        warm_up, timed = (answers.slice(start, bench.size(count)) for start in (0, len(answers) // 2))
        _by_step(bench, ours, warm_up)
        by_step = _by_step(bench, ours, timed)
        seconds = sum(by_step.values())
        yield Check(f"{name}, our answers a second", len(timed) / seconds)
        yield Check(f"{name}, share of our time that is text work", 1 - by_step["model"] / seconds)
        ratio = _best_seconds(bench, peer, timed, batches or (64, 256, 1024)) / seconds
        yield at_least(f"{name}, speed-up", ratio, target, needs_gpu=True)


def _by_step(bench: Bench, steps: Steps, table: pa.Table) -> dict[str, float]:
    """Seconds. A job gives all steps but the model's to other cores, and here they take turns."""
    peers, seconds = Peers(table), {}
    for name in ("prepare", "encode", "model", "finish"):
        started = time.perf_counter()
        table = getattr(steps, name)(bench.default, table, peers)
        seconds[name] = time.perf_counter() - started
    return seconds


def _best_seconds(bench: Bench, peer: Callable[..., Any], answers: pa.Table, batches: tuple[int, ...]) -> float:
    """Of two runs with each batch size that fits, so that the second meets no new shape."""
    stock, rows, times = BatchedStock(bench.folder), answers.to_pylist(), list[float]()
    for batch in batches:
        try:
            times += [_seconds(partial(peer, stock, rows, batch)) for _ in range(2)]
        except RuntimeError as error:
            if not (times and hardware.is_out_of_memory(error)):
                raise
    return min(times)


def _seconds(run: Callable[[], Any]) -> float:
    """Every contender brings its results to the host, and so waits for the GPU."""
    started = time.perf_counter()
    run()
    return time.perf_counter() - started
