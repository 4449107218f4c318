"""Speed beside Captum, shap and transformers, all in bfloat16 on one card, each peer at its best batch size."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa

import asag
from asag.grader import hardware
from benchmarks.bench import Bench
from benchmarks.gpu.checks import Check, at_least
from benchmarks.gpu.setup import Setup
from benchmarks.scale import save_copies
from benchmarks.stock import BatchedStock


def ratios(setup: Setup) -> Iterator[Check]:
    # The stock tools do not measure faithfulness, so neither does ours here.
    ig, shap = (partial(asag.explain, method=method, faithfulness=False) for method in ("ig", "shap"))
    answers = asag.read_answers(save_copies(setup.small, 2, setup.small.out))
    for name, bench, count, ours, peer, batches, target in (
        ("IG beside Captum", setup.small, 2048, ig, BatchedStock.all_integrated_gradients, (8, 32, 128), 6),
        ("SHAP beside shap", setup.small, 128, shap, BatchedStock.all_shap_values, (64, 512), 20),
        ("grading beside transformers, small", setup.small, 10_000, asag.grade, BatchedStock.all_log_odds, None, 2),
        ("grading beside transformers, large", setup.large, 10_000, asag.grade, BatchedStock.all_log_odds, None, 2),
    ):
        # We warm up on other texts, so that nothing remembered saves us work.
        warm_up, timed = (answers.slice(start, bench.size(count)) for start in (0, len(answers) // 2))
        ours(bench.default, warm_up)
        seconds = _seconds(partial(ours, bench.default, timed))
        yield Check(f"{name}, our answers a second", len(timed) / seconds)
        ratio = _best_seconds(bench, peer, timed, batches or (64, 256, 1024)) / seconds
        yield at_least(f"{name}, speed-up", ratio, target, needs_gpu=True)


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
