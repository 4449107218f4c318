"""Flash attention's two kernels for the CPU, so that torch's own `varlen_attn` runs on the stand-in.

Like the real ones, they take only 16-bit types and 32-bit starts, and leave what no input covers uninitialised.
"""

from functools import cache
from itertools import pairwise

import torch


@cache
def register():
    library = torch.library.Library("aten", "IMPL")
    library.impl("_flash_attention_forward", lambda *args, **named: forward(*args, **named), "CPU")
    library.impl("_flash_attention_backward", lambda *args, **named: backward(*args, **named), "CPU")
    return library


def forward(query, key, value, starts, key_starts, longest, *_, scale=None, **named):
    if {query.dtype, key.dtype, value.dtype} not in ({torch.float16}, {torch.bfloat16}):
        raise RuntimeError("FlashAttention only supports fp16 and bf16 data type")
    if starts.dtype != torch.int32 or query.shape[-1] % 8 or any(it.stride(-1) != 1 for it in (query, key, value)):
        raise RuntimeError("FlashAttention needs int32 starts, and contiguous heads of a multiple of 8")
    output = torch.full_like(query, torch.nan)
    for rows, weights, _, (_, _, v) in _inputs(starts, longest, scale, query, key, value):
        output[rows] = (weights @ v).transpose(0, 1)
    return output, torch.zeros(query.shape[1::-1]), *(torch.empty(0) for _ in range(3))


def backward(gradient, query, key, value, output, sums, starts, key_starts, longest, *_, scale=None, **named):
    found = [torch.full_like(it, torch.nan) for it in (query, key, value)]
    for rows, weights, factor, (q, k, v, g) in _inputs(starts, longest, scale, query, key, value, gradient):
        of_weights = g @ v.mT
        of_scores = weights * (of_weights - (weights * of_weights).sum(-1, keepdim=True)) * factor
        for whole, part in zip(found, (of_scores @ k, of_scores.mT @ q, weights.mT @ g), strict=True):
            whole[rows] = part.transpose(0, 1)
    return tuple(found)


def _inputs(starts, longest, scale, *tensors):
    scale = scale or tensors[0].shape[-1] ** -0.5
    for start, stop in pairwise(starts.tolist()):
        rows = slice(start, min(stop, start + longest))
        parts = [it[rows].transpose(0, 1).double() for it in tensors]
        yield rows, (parts[0] @ parts[1].mT * scale).softmax(-1), scale, parts
