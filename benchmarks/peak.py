"""How much matrix work a pass is worth, and how fast the hardware could do it."""

import time
from functools import cache
from typing import Any

import numpy as np
import torch

from asag.grader.cross_encoder.fast import prepacked

_TRIES = 10


def forward_operations(config: Any, lengths: np.ndarray, packed: bool) -> float:
    """Useful floating-point operations in matrix products. Padding, and work that was skipped, earn nothing."""
    width = config.hidden_size
    for_a_token = 2 * (4 * width**2 + 2 * width * config.intermediate_size)
    layer = for_a_token * float(lengths.sum()) + 4 * width * float(np.square(lengths).sum())
    return (config.num_hidden_layers - 1) * layer + (for_a_token * len(lengths) if packed else layer)


@cache
def matrix_multiply_peak(dtype: torch.dtype, device: torch.device, size: int | None = None) -> float:
    """Operations a second in the fastest of many large products, by the faster of the two kernels that asag uses."""
    size = size or (8192 if device.type == "cuda" else 2048)
    rows = torch.randn(size, size, device=device, dtype=dtype)
    plain = torch.nn.Linear(size, size, device=device, dtype=dtype).requires_grad_(False)
    best = float("inf")
    for kernel in [plain, *([prepacked.Linear(plain)] if prepacked.available(device, dtype) else [])] * _TRIES:
        started = time.perf_counter()
        kernel(rows)[0, 0].item()
        best = min(best, time.perf_counter() - started)
    return 2 * size**3 / best
