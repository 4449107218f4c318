"""What the tests' stand-in for a GPU cannot show: that real kernels and a real allocator behave as asag expects."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from typing import Any

import torch

from asag.grader import hardware
from asag.grader.batching import Batch
from asag.grader.cross_encoder.fast import packed
from asag.grader.cross_encoder.model import CrossEncoder
from benchmarks.bench import Bench
from benchmarks.gpu.checks import Check, at_least, at_most
from benchmarks.gpu.setup import Setup

_REPEATS = 5
_MORE_BYTES_THAN_ANY_DEVICE_HAS = 2**60


def shortcuts(setup: Setup) -> Iterator[Check]:
    yield at_least("a real lack of memory is recognised", _recognises_lack_of_memory(), 1)
    for size, bench in setup.sizes.items():
        yield from (check._replace(name=f"{size}: {check.name}") for check in _of_grader(bench))


def _of_grader(bench: Bench) -> Iterator[Check]:
    """A shortcut is on only if it has agreed with the plain model."""
    grader = bench.default
    on_gpu = grader.network.on_gpu
    yield at_least("the packed pass is on", int(grader.network.packed), 1)
    if not packed.has_relative_positions(grader.network.model):
        yield at_least("flash attention is on", int(bool(on_gpu and on_gpu.varlen)), 1, needs_gpu=True)
    for gradients, kind, budget in (
        (False, "scoring", grader.scoring_tokens),
        (True, "gradients", grader.batch_tokens),
    ):
        batch = _full_batch(bench, budget)
        run = partial(_pass, grader, batch, gradients)
        before = _seconds(run)
        yield Check(f"{kind}, token budget", budget)
        yield Check(f"{kind}, tokens a second", round(batch.lengths.sum() / before))
        if on_gpu:
            yield at_most(f"{kind}, share of the memory that a batch takes", _memory_share(run), 0.9)
            yield at_most(f"{kind}, waits within a pass", _waits(run), 0)
            started = time.perf_counter()
            with torch.inference_mode(not gradients):
                on_gpu.compile(gradients)
            yield Check(f"{kind}, seconds to compile", time.perf_counter() - started)
            yield at_least(f"{kind}, speed-up from compiling", before / _seconds(run), 1, needs_gpu=True)
            yield at_least(f"{kind}, compiled layers are on", int(gradients in on_gpu.compiled), 1)
            yield at_most(f"{kind}, waits within a compiled pass", _waits(run), 0)


def _full_batch(bench: Bench, budget: int) -> Batch:
    grader = bench.default
    inputs = [it.input for it in grader.encoder.prepare(bench.sample(bench.short, 512).to_pylist())]
    return grader.collate(list(islice(cycle(inputs), max(1, budget // max(map(grader.tokens, inputs))))))


def _pass(grader: CrossEncoder, batch: Batch, gradients: bool) -> None:
    with hardware.float32_products(grader.precision), torch.inference_mode(not gradients):
        embeddings = grader.network.embed(batch.ids).requires_grad_(gradients)
        output = grader.network(batch, embeddings)
        if gradients:
            torch.autograd.grad(output.sum(), embeddings)


def _seconds(run: Callable[[], Any]) -> float:
    """The least of several runs, when the kernels are chosen and the memory is held."""
    times = []
    for _ in range(_REPEATS):
        started = time.perf_counter()
        run()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return min(times)


def _memory_share(run: Callable[[], Any]) -> float:
    torch.cuda.reset_peak_memory_stats()
    run()
    return torch.cuda.max_memory_allocated() / torch.cuda.mem_get_info()[1]


def _waits(run: Callable[[], Any]) -> int:
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            run()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    return sum("synchronizing" in str(warning.message) for warning in caught)


def _recognises_lack_of_memory() -> int:
    try:
        torch.empty(_MORE_BYTES_THAN_ANY_DEVICE_HAS, dtype=torch.uint8, device=hardware.best_device())
    except RuntimeError as error:
        return int(hardware.is_out_of_memory(error))
    return 0
