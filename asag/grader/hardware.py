"""What the local hardware does best."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from asag.grader.settings import Precision

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
# Encoders that normalise after every block, which keeps their activations small. Others, such as T5, overflow.
_SAFE_IN_FLOAT16 = {"bert", "roberta", "xlm-roberta", "camembert", "distilbert", "electra"}
# In transformers, the first DeBERTa masks its attention with a number that no 16-bit type can hold.
_ONLY_IN_FLOAT32 = {"deberta"}
_FIRST_WITH_TENSOR_CORES = (7, 0)
# A CPU is fastest while activations fit its cache. A GPU is busy long before the most, and more would only add padding.
_CPU_TOKENS, _FEWEST_GPU_TOKENS, _MOST_GPU_TOKENS = 1536, 512, 65536
# A generous count of the values that one layer holds for a token, in widths of the model.
_WIDTHS_A_LAYER = 32
_LAYERS_HELD_IN_SCORING = 3
# The rest is for an explainer's own tensors, an optimiser's state, and what the allocator cannot reuse.
_SHARE_FOR_A_PASS = 0.5


def best_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def resolve_precision(precision: Precision, device: torch.device, model_type: str | None = None) -> Precision:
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
def float32_products(precision: Precision | torch.dtype) -> Iterator[None]:
    """Beside a 16-bit type, the products that stay in float32 may use TF32, on a GPU that has it."""
    products, is_exact = torch.backends.cuda.matmul, precision in ("float32", torch.float32)
    before, products.fp32_precision = products.fp32_precision, "ieee" if is_exact else "tf32"
    try:
        yield
    finally:
        products.fp32_precision = before


def attention_kernels(device: torch.device) -> AbstractContextManager[Any]:
    """All but cuDNN's, which builds a plan for each new shape, and nearly every batch has one."""
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(kernels) if device.type == "cuda" else nullcontext()


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """From pinned memory, since any other copy first waits for all the work that a GPU has queued."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def is_out_of_memory(error: BaseException) -> bool:
    """Torch's CPU allocator and cuBLAS raise a plain RuntimeError, so only its words tell."""
    words = ("out of memory", "can't allocate memory", "CUBLAS_STATUS_ALLOC_FAILED")
    says_so = isinstance(error, RuntimeError) and any(it in str(error) for it in words)
    return says_so or isinstance(error, MemoryError | torch.OutOfMemoryError)


def take_share(gpus: float) -> None:
    """Keeps a process that was given part of a GPU to that part of its memory, so that it cannot starve the others."""
    if gpus and torch.cuda.is_available():
        torch.cuda.set_per_process_memory_fraction(min(float(gpus), 1.0))


def default_batch_tokens(model: Any, precision: Precision, every_layer: bool = True) -> int:
    """What fits beside `model` on its device. A pass with gradients holds `every_layer`, and scoring only a few."""
    device = model.device
    if device.type != "cuda":
        return _CPU_TOKENS
    config = model.config.get_text_config()
    layers = config.num_hidden_layers if every_layer else _LAYERS_HELD_IN_SCORING
    token_bytes = layers * _WIDTHS_A_LAYER * config.hidden_size * getattr(torch, precision).itemsize
    tokens = int(_SHARE_FOR_A_PASS * _spare_bytes(device) / token_bytes)
    # A power of two, so that a little more or less free memory leaves the batches as they were.
    return min(2 ** (max(tokens, _FEWEST_GPU_TOKENS).bit_length() - 1), _MOST_GPU_TOKENS)


def _spare_bytes(device: torch.device) -> float:
    free, total = torch.cuda.mem_get_info(device)
    share = total * torch.cuda.get_per_process_memory_fraction(device)
    return min(share, free + torch.cuda.memory_reserved(device)) - torch.cuda.memory_allocated(device)


def memory_bytes_a_second(device: torch.device) -> float:
    """Of a GPU, whose clock torch gives in kHz and bus in bits. Each tick makes two transfers."""
    gpu = torch.cuda.get_device_properties(device)
    return 2 * gpu.memory_clock_rate * 1000 * gpu.memory_bus_width / 8


def keep_freed_memory() -> None:
    """Stops glibc from returning each large tensor to the kernel, which must then zero it again for the next batch.

    It holds for the whole process, so only processes that asag owns call it.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
