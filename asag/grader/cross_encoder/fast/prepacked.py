"""Linear layers whose frozen weights are laid out for oneDNN once, and not again on every pass."""

import platform
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F

from asag.grader.cross_encoder.fast.packed import projection_names

# oneDNN picks a layout for a typical number of rows.
_USUAL_ROWS = 1024


def available(device: torch.device, dtype: torch.dtype) -> bool:
    usable = device.type == "cpu" and platform.machine() in ("x86_64", "AMD64") and torch.backends.mkldnn.is_available()
    if usable and dtype == torch.float32:
        # With only AVX2, torch's own kernels are a quarter faster than these.
        return torch.backends.cpu.get_cpu_capability() == "AVX512"
    return usable and dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def freeze_layers(model: Any, dtype: torch.dtype) -> None:
    """For a model that `packed` supports, and that will not be trained again."""
    encoder = model.base_model.encoder
    cast_linear_layers(encoder, dtype)
    if available(model.device, dtype):
        # The last layer works on one token of each input, and reads its weights directly.
        for layer in encoder.layer[:-1]:
            prepack(layer, model.config.hidden_act)


def cast_linear_layers(body: torch.nn.Module, dtype: torch.dtype) -> None:
    for module in body.modules():
        if isinstance(module, torch.nn.Linear):
            module.to(dtype)


def prepack(layer: Any, activation: Any) -> None:
    """Swaps the linear layers of one layer of a model that `packed` supports."""
    attention = layer.attention.self
    for name in projection_names(attention):
        setattr(attention, name, Linear(getattr(attention, name)))
    for block in (layer.attention.output, layer.output):
        block.dense = Linear(block.dense)
    if activation == "gelu":
        layer.intermediate = Linear(layer.intermediate.dense, then_gelu=True)


class Linear(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear, then_gelu: bool = False) -> None:
        super().__init__()
        self._plain = linear.weight.detach()
        self._bias = linear.bias.detach()
        self._then_gelu = then_gelu
        self._weight = torch.ops.mkldnn._reorder_linear_weight(self._plain, _USUAL_ROWS)

    @cached_property
    def _transposed(self) -> torch.Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self._plain.T.contiguous(), _USUAL_ROWS)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        hidden = hidden.to(self._plain.dtype)
        if not hidden.requires_grad:
            return _product(hidden, self._weight, self._bias, self._then_gelu)
        output = _WithGradient.apply(hidden, self)
        return F.gelu(output) if self._then_gelu else output


class _WithGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, hidden: torch.Tensor, layer: Linear) -> torch.Tensor:
        context.layer = layer
        return _product(hidden, layer._weight, layer._bias)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _product(gradient.contiguous(), context.layer._transposed, None), None


def _product(rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, gelu: bool = False) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(
        rows, weight, bias, "gelu" if gelu else "none", [], "none" if gelu else ""
    )
