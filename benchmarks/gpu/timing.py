"""How fast each kind of pass is, and how much of its time the device is at work."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks.gpu.passes import LONG, SHORT, Passes, random_inputs
from benchmarks.markdown import Figures
from benchmarks.peak import forward_operations, matrix_multiply_peak
from benchmarks.profiling import operation_seconds

# For each job: its pass, how many forward passes that is worth, the inputs' lengths, and how many inputs it takes.
_JOBS: dict[str, tuple[Callable[[Passes, Sequence[Any]], np.ndarray], int, range, int]] = {
    "grading, short": (Passes.score, 1, SHORT, 8192),
    "grading, long": (Passes.score, 1, LONG, 2048),
    "gradients, short": (Passes.differentiate, 2, SHORT, 4096),
    "training, short": (Passes.train, 3, SHORT, 512),
}


def time_jobs(model: Any, device: torch.device, scale: float, peak_size: int | None) -> Figures:
    """The plain model runs in the same precision, in batches of 32."""
    figures = []
    for name, (job, worth, lengths, count) in _JOBS.items():
        inputs = random_inputs(max(2, round(count * scale)), lengths)
        plain_seconds = _seconds(partial(job, Passes(model, device, "auto", True, job is Passes.train), inputs), device)
        ours = Passes(model, device, "auto", trains=job is Passes.train)
        seconds = _seconds(partial(job, ours, inputs), device)
        # The profiler slows the host and not the GPU, so the time to divide by is that of the run without it.
        busy = sum(operation_seconds(partial(job, ours, inputs), device).values())
        operations = worth * forward_operations(model.config, np.array([len(it.ids) for it in inputs]), packed=True)
        figures.append(
            {
                "job": name,
                "precision": ours.precision,
                "inputs_a_second": round(len(inputs) / seconds),
                "speed_up": plain_seconds / seconds,
                "share_of_peak": operations / seconds / matrix_multiply_peak(ours.dtype, device, peak_size),
                "share_of_time_busy": busy / seconds if device.type == "cuda" else None,
            }
        )
    return figures


def _seconds(run: Callable[[], Any], device: torch.device) -> float:
    """Of the second run, when the kernels are chosen and the memory is held."""
    for _ in range(2):
        started = time.perf_counter()
        run()
        torch.get_device_module(device).synchronize()
    return time.perf_counter() - started
