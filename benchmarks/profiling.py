"""Where the time of a piece of work goes."""

import time
from collections.abc import Callable
from typing import Any

import torch
from torch.profiler import DeviceType, ProfilerActivity

# An operation is of the first kind that has a part of its name.
_KINDS = {
    "attention": ("attention", "softmax", "flash", "fmha", "sdpa"),
    "matrix_products": ("linear", "mm", "nvjet"),
    "norms_and_sums": ("norm", "add"),
    "copies": ("copy", "cat", "index"),
}


def operation_seconds(run: Callable[[], Any], device: torch.device) -> dict[str, float]:
    """The time of each of torch's operations, or on a GPU that of each kernel."""
    if device.type == "cuda":
        with torch.profiler.profile(activities=[ProfilerActivity.CUDA]) as profile:
            run()
            torch.cuda.synchronize()
        kernels = [event for event in profile.key_averages() if event.device_type == DeviceType.CUDA]
        return {kernel.key: kernel.self_device_time_total / 1e6 for kernel in kernels}
    with torch.profiler.profile(activities=[ProfilerActivity.CPU]) as profile:
        run()
    return {event.key: event.self_cpu_time_total / 1e6 for event in profile.key_averages()}


def time_shares(run: Callable[[], Any], device: torch.device) -> dict[str, float]:
    """The share of the time that each kind of operation takes. The rest is outside torch: text work and Python."""
    seconds = 0.0

    def timed() -> None:
        nonlocal seconds
        started = time.perf_counter()
        run()
        seconds = time.perf_counter() - started

    shares = dict.fromkeys([*_KINDS, "other_operations"], 0.0)
    for name, spent in operation_seconds(timed, device).items():
        kinds = (kind for kind, parts in _KINDS.items() if any(part in name.lower() for part in parts))
        shares[next(kinds, "other_operations")] += spent / seconds
    return shares | {"outside_torch": 1 - sum(shares.values())}
