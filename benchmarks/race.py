"""Timing contenders by turns, so that a machine whose speed drifts treats them alike."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa
import torch

from asag.grader.cross_encoder.model import CrossEncoder
from benchmarks.bench import STOCK, STOCK_ONEDNN, Bench
from benchmarks.peak import forward_operations, matrix_multiply_peak
from benchmarks.stock import Stock


@dataclass
class Result:
    """`seconds` has a time for each turn."""

    outputs: list[Any] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    operations: float = 0.0


def race(
    bench: Bench,
    answers: pa.Table,
    turn: int,
    stock: Callable[[Stock, pa.Table], Sequence[Any]],
    ours: Callable[[CrossEncoder, pa.Table], Sequence[Any]],
) -> dict[str, Result]:
    """Each contender takes `turn` answers at a time, after one answer that warms it up and is not timed.

    Where stock can also run on oneDNN, stock on torch's default kernels takes only the first turn, since it is slow.
    """
    contenders = {name: partial(stock, tools) for name, tools in bench.stock.items()}
    contenders |= {name: partial(ours, grader) for name, grader in bench.ours.items()}
    for contender in contenders.values():
        contender(bench.short.slice(0, 1))
    for grader in bench.ours.values():
        grader.forget()
    results: dict[str, Result] = defaultdict(Result)
    for start in range(0, len(answers), turn):
        for name, contender in contenders.items():
            with measuring(results[name], bench.ours.get(name)):
                results[name].outputs += contender(answers.slice(start, turn))
        if STOCK_ONEDNN in contenders:
            contenders.pop(STOCK, None)
    return results


@contextmanager
def measuring(result: Result, grader: CrossEncoder | None) -> Iterator[None]:
    def count(network: Any, arguments: Any, output: torch.Tensor) -> None:
        passes = 3 if network.training else 2 if output.requires_grad else 1
        result.operations += passes * forward_operations(network.model.config, arguments[0].lengths, network.packed)

    hook = grader.network.register_forward_hook(count) if grader else None
    started = time.perf_counter()
    yield
    result.seconds.append(time.perf_counter() - started)
    if hook:
        hook.remove()


def speed(results: dict[str, Result], name: str, bench: Bench, items: int) -> dict[str, Any]:
    result, grader = results[name], bench.ours.get(name)
    peak = grader and matrix_multiply_peak(grader.network.dtype, grader.device)
    return {
        "tool": name,
        "items": items,
        "seconds_each": sum(result.seconds) / items,
        "speed_up": _speed_up(result, results[STOCK]),
        "speed_up_over_onednn": _speed_up(result, results[STOCK_ONEDNN]) if STOCK_ONEDNN in results else None,
        "peak_gflops": peak and peak / 1e9,
        "share_of_peak": peak and result.operations / sum(result.seconds) / peak,
    }


def _speed_up(result: Result, other: Result) -> float:
    """On the turns that both took."""
    turns = min(len(result.seconds), len(other.seconds))
    return sum(other.seconds[:turns]) / sum(result.seconds[:turns])
