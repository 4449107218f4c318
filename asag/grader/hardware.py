"""What the local hardware does best."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import torch

# The GPU benchmark runs this file where pydantic is not installed.
if TYPE_CHECKING:
    from asag.grader.settings import Precision

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
# Encoders that normalise after every block, which keeps their activations small. Others, such as T5, overflow.
_SAFE_IN_FLOAT16 = {"bert", "roberta", "xlm-roberta", "camembert", "distilbert", "electra"}
# In transformers, the first DeBERTa masks its attention with a number that no 16-bit type can hold.
_ONLY_IN_FLOAT32 = {"deberta"}
_FIRST_WITH_TENSOR_CORES = (7, 0)


def best_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def resolve_precision(precision: "Precision", device: torch.device, model_type: str | None = None) -> "Precision":
    """`auto` is a 16-bit type only where it is native: emulated, it is slower than float32."""
    if precision != "auto":
        return precision
    if model_type in _ONLY_IN_FLOAT32:
        return "float32"
    if device.type != "cuda":
        features = torch.cpu.get_capabilities()
        return "bfloat16" if features.get("avx512_bf16") or features.get("amx_bf16") else "float32"
    if torch.cuda.is_bf16_supported(including_emulation=False):
        return "bfloat16"
    is_fast = torch.cuda.get_device_capability(device) >= _FIRST_WITH_TENSOR_CORES
    return "float16" if is_fast and model_type in _SAFE_IN_FLOAT16 else "float32"


@contextmanager
def float32_products(precision: "Precision") -> Iterator[None]:
    """Beside a 16-bit type, the products that stay in float32 may use TF32, on a GPU that has it."""
    products = torch.backends.cuda.matmul
    before, products.fp32_precision = products.fp32_precision, "ieee" if precision == "float32" else "tf32"
    try:
        yield
    finally:
        products.fp32_precision = before


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """From pinned memory, since any other copy first waits for all the work that a GPU has queued."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def is_out_of_memory(error: BaseException) -> bool:
    """Torch's CPU allocator and cuBLAS raise a plain RuntimeError, so only its words tell."""
    words = ("out of memory", "can't allocate memory", "CUBLAS_STATUS_ALLOC_FAILED")
    says_so = isinstance(error, RuntimeError) and any(it in str(error) for it in words)
    return says_so or isinstance(error, MemoryError | torch.OutOfMemoryError)


def default_batch_tokens(device: torch.device) -> int:
    """A CPU is fastest while activations fit its cache; a GPU needs large batches to be busy."""
    return 16384 if device.type == "cuda" else 1536


def keep_freed_memory() -> None:
    """Stops glibc from returning each large tensor to the kernel, which must then zero it again for the next batch.

    It holds for the whole process, so only processes that asag owns call it.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
