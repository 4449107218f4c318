"""Timing contenders by turns, so that a machine whose speed drifts treats them alike."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import pyarrow as pa
import torch

from asag.grader.cross_encoder.fast import prepacked
from asag.grader.cross_encoder.model import CrossEncoder
from benchmarks.bench import STOCK, Bench

_PEAK_TRIES = 30


@dataclass
class Result:
    outputs: list[Any] = field(default_factory=list)
    seconds: float = 0.0
    operations: float = 0.0


def race(
    bench: Bench,
    answers: pa.Table,
    turn: int,
    stock: Callable[[pa.Table], Sequence[Any]],
    ours: Callable[[CrossEncoder, pa.Table], Sequence[Any]],
) -> dict[str, Result]:
    """Each contender takes `turn` answers at a time, after one answer that warms it up and is not timed."""
    contenders = {STOCK: stock} | {name: partial(ours, grader) for name, grader in bench.ours.items()}
    for contender in contenders.values():
        contender(bench.short.slice(0, 1))
    for grader in bench.ours.values():
        grader.forget()
    results: dict[str, Result] = defaultdict(Result)
    for start in range(0, len(answers), turn):
        for name, contender in contenders.items():
            with measuring(results[name], bench.ours.get(name)):
                results[name].outputs += contender(answers.slice(start, turn))
    return results


@contextmanager
def measuring(result: Result, grader: CrossEncoder | None) -> Iterator[None]:
    def count(network: Any, arguments: Any, output: torch.Tensor) -> None:
        result.operations += _operations(network, arguments[0].mask.sum(1), output.requires_grad)

    hook = grader.network.register_forward_hook(count) if grader else None
    started = time.perf_counter()
    yield
    result.seconds += time.perf_counter() - started
    if hook:
        hook.remove()


def speed(results: dict[str, Result], name: str, bench: Bench, items: int) -> dict[str, Any]:
    result, grader = results[name], bench.ours.get(name)
    peak = grader and matrix_multiply_peak(grader.network.dtype, grader.device)
    return {
        "tool": name,
        "items": items,
        "seconds_each": result.seconds / items,
        "speed_up": results[STOCK].seconds / result.seconds,
        "peak_gflops": peak and peak / 1e9,
        "share_of_peak": peak and result.operations / result.seconds / peak,
    }


def _operations(network: Any, lengths: torch.Tensor, with_gradient: bool) -> float:
    """Useful floating-point operations in matrix products. Padding, and work that was skipped, earn nothing."""
    config = network.model.config
    width = config.hidden_size
    for_a_token = 2 * (4 * width**2 + 2 * width * config.intermediate_size)
    layer = for_a_token * lengths.sum().item() + 4 * width * lengths.square().sum().item()
    last = for_a_token * len(lengths) if network.packed else layer
    passes = 3 if network.training else 2 if with_gradient else 1
    return passes * ((config.num_hidden_layers - 1) * layer + last)


@cache
def matrix_multiply_peak(dtype: torch.dtype, device: torch.device) -> float:
    """Operations a second in the fastest of many large products, by the faster of the two kernels that asag uses."""
    size = 8192 if device.type == "cuda" else 2048
    rows = torch.randn(size, size, device=device, dtype=dtype)
    plain = torch.nn.Linear(size, size, device=device, dtype=dtype).requires_grad_(False)
    best = float("inf")
    for kernel in [plain, *([prepacked.Linear(plain)] if prepacked.available(device, dtype) else [])] * _PEAK_TRIES:
        started = time.perf_counter()
        kernel(rows)[0, 0].item()
        best = min(best, time.perf_counter() - started)
    return 2 * size**3 / best
