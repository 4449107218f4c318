"""What the tests' stand-in for a GPU cannot show: that real kernels and a real allocator behave as asag expects."""

import warnings
from typing import Any

import numpy as np
import torch

from asag.grader.batching import compute_in_batches
from benchmarks.gpu.passes import SHORT, Passes, random_inputs
from benchmarks.markdown import Figures

# Relative L1 distances from the plain model in float32 on the CPU.
_LIMITS = {"float32": 1e-3, "bfloat16": 0.15, "float16": 0.05}
_MORE_BYTES_THAN_ANY_DEVICE_HAS = 2**60


def run_checks(model: Any, device: torch.device) -> Figures:
    inputs = random_inputs(6, SHORT)
    plain = Passes(model, torch.device("cpu"), "float32", plain=True)
    scores, gradients = plain.score(inputs), plain.differentiate(inputs)
    figures = []
    for precision in ("float32", "auto"):
        ours = Passes(model, device, precision)
        limit = _LIMITS[ours.precision]
        figures += [
            _check(f"error of the logits, {ours.precision}", _error(ours.score(inputs), scores), limit),
            _check(f"error of the gradients, {ours.precision}", _error(ours.differentiate(inputs), gradients), limit),
        ]
    first, *_, last = Passes(model, device, "auto", trains=True).train(inputs * 32)
    figures.append(_check("last training loss over the first", last / first, 1))
    figures.append(_check("rows wrong after memory ran out", _wrong_after_halving(device), 0))
    if device.type == "cuda":
        figures.append(_check("waits for the GPU within a pass", _waits(ours, inputs), 0))
    return figures


def _check(name: str, found: float, limit: float) -> dict[str, Any]:
    return {"check": name, "found": found, "limit": limit, "passed": bool(found <= limit)}


def _error(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.abs(found - expected).sum() / np.abs(expected).sum())


def _wrong_after_halving(device: torch.device) -> int:
    def of_batch(indices: list[int]) -> torch.Tensor:
        torch.empty(_MORE_BYTES_THAN_ANY_DEVICE_HAS if len(indices) > 2 else 1, dtype=torch.uint8, device=device)
        return torch.tensor(indices, device=device)

    return int(np.sum(compute_in_batches(of_batch, [1] * 8, 8, padded=True) != np.arange(8)))


def _waits(passes: Passes, inputs: list[Any]) -> int:
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with warnings.catch_warnings(record=True, action="always") as caught, torch.inference_mode():
            passes.logits(passes.collate(inputs))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    return sum("synchronizing" in str(warning.message) for warning in caught)
