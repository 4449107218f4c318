"""What the local hardware does best."""

import ctypes
import platform

import torch

from asag.grader.settings import Precision

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def best_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def resolve_precision(precision: Precision, device: torch.device) -> Precision:
    """`auto` is bfloat16 only where it is native: emulated, it is slower than float32."""
    if precision != "auto":
        return precision
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        features = torch.cpu.get_capabilities()
        native = bool(features.get("avx512_bf16") or features.get("amx_bf16"))
    return "bfloat16" if native else "float32"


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
