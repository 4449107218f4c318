"""A cheaper forward pass for BERT, RoBERTa and DeBERTa v3, equal to the plain one.

It runs the model's own weights, with two savings. The linear layers see only real tokens, laid end to end. And the
head reads only the first token, so the last layer computes nothing else.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from asag.grader.batching import Batch, padding_mask
from asag.grader.cross_encoder.fast.relative_positions import TERMS, Bias, RelativePositions, is_v3
from asag.grader.hardware import to_device

_ARCHITECTURES = {
    "BertForSequenceClassification",
    "RobertaForSequenceClassification",
    "XLMRobertaForSequenceClassification",
}
_DEBERTA = "DebertaV2ForSequenceClassification"
# oneDNN compiles and keeps a kernel for each shape that it meets, so token counts are rounded up to few shapes.
_ROW_MULTIPLE = 16


def supports(model: Any) -> bool:
    stock = type(model).__module__.startswith("transformers.models.")
    if type(model).__name__ == _DEBERTA:
        return stock and is_v3(model.config)
    return stock and type(model).__name__ in _ARCHITECTURES and not model.config.is_decoder


def projection_names(attention: Any) -> list[str]:
    return [name if hasattr(attention, name) else f"{name}_proj" for name in ("query", "key", "value")]


class _Layout:
    """Moves between padded [inputs, length, width] and packed [tokens, width]."""

    def __init__(self, batch: Batch) -> None:
        self.mask = batch.mask
        is_real = padding_mask(batch.lengths).ravel()
        self.spare = int(-batch.lengths.sum() % _ROW_MULTIPLE)
        self.runs = [(len(list(run)), length) for length, run in groupby(batch.lengths.tolist())]
        self._to_packed = to_device(np.pad(np.flatnonzero(is_real), (0, self.spare)), self.mask.device)
        # A padding slot repeats a real token, which the attention mask hides.
        self._to_padded = to_device(is_real.cumsum() - 1, self.mask.device)

    def pack(self, padded: torch.Tensor) -> torch.Tensor:
        return padded.flatten(0, 1).index_select(0, self._to_packed)

    def unpack(self, packed: torch.Tensor) -> torch.Tensor:
        return packed.index_select(0, self._to_padded).unflatten(0, self.mask.shape)

    def cut(self, packed: torch.Tensor) -> list[torch.Tensor]:
        """Each run of inputs of one length, as a view of [inputs, length, width]."""
        *parts, _ = packed.split([*(count * length for count, length in self.runs), self.spare])
        return [part.unflatten(0, run) for part, run in zip(parts, self.runs, strict=True)]

    def join(self, parts: list[torch.Tensor]) -> torch.Tensor:
        spare = parts[0].new_zeros(self.spare, parts[0].shape[-1])
        return torch.cat([*(part.flatten(0, 1) for part in parts), spare])


def packed_pass(
    model: Any, batch: Batch, embeddings: torch.Tensor, dtype: torch.dtype
) -> tuple[torch.Tensor, torch.Tensor]:
    """The logits, and each token's state as the last layer gets it.

    Matrix products run in `dtype`. The residual stream, the norms and the head stay in float32.
    """
    base = model.base_model
    layout = _Layout(batch)
    hidden = layout.pack(base.embeddings(inputs_embeds=embeddings, token_type_ids=batch.type_ids))
    *layers, last = base.encoder.layer
    positions = RelativePositions(base.encoder, batch.mask.shape[1]) if type(model).__name__ == _DEBERTA else None
    with torch.autocast(hidden.device.type, dtype, enabled=dtype != torch.float32):
        for layer in layers:
            hidden = _after_attention(layer, _attend(layer.attention.self, hidden.to(dtype), layout, positions), hidden)
        padded = layout.unpack(hidden)
        if positions:
            mixed = layout.unpack(_attend(last.attention.self, hidden.to(dtype), layout, positions))[:, 0]
        else:
            mixed = _attend_from_first(last.attention.self, padded, batch.mask)
        first = _after_attention(last, mixed, padded[:, 0])[:, None]
    pooler = model.pooler if positions else base.pooler
    return model.classifier(first if pooler is None else model.dropout(pooler(first))), padded


def attends_in_runs(device: torch.device) -> bool:
    """A CPU pays for padding, and a GPU for the number of kernels launched."""
    return device.type == "cpu"


def _attend(attention: Any, hidden: torch.Tensor, layout: _Layout, positions: RelativePositions | None) -> torch.Tensor:
    projected = [getattr(attention, name)(hidden) for name in projection_names(attention)]
    bias = positions.bias(attention) if positions else None
    if not attends_in_runs(hidden.device):
        return layout.pack(_mix(attention, map(layout.unpack, projected), layout.mask[:, None, None, :], bias))
    # These small products come in too many shapes for oneDNN's bfloat16 kernels to pay.
    with torch.autocast(hidden.device.type, enabled=False):
        runs = zip(*(layout.cut(tensor.float()) for tensor in projected), strict=True)
        return layout.join([_mix(attention, run, None, bias).to(hidden.dtype) for run in runs])


def _mix(
    attention: Any, projected: Iterable[torch.Tensor], mask: torch.Tensor | None, bias: Bias | None
) -> torch.Tensor:
    query, key, value = (part.unflatten(-1, (attention.num_attention_heads, -1)).transpose(1, 2) for part in projected)
    dropout = attention.dropout.p if attention.training else 0.0
    scale = (query.shape[-1] * (TERMS if bias else 1)) ** -0.5
    if bias:
        added = bias(query, key) * scale
        mask = added if mask is None else added.masked_fill(~mask, float("-inf"))
    return F.scaled_dot_product_attention(query, key, value, mask, dropout, scale=scale).transpose(1, 2).flatten(2)


def _attend_from_first(attention: Any, hidden: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """With one query, it is cheaper to take it back through the key weights than to project every token."""
    heads = (attention.num_attention_heads, -1)
    query = attention.query(hidden[:, 0]).unflatten(-1, heads)
    probe = torch.einsum("bhd,hdw->bhw", query, attention.key.weight.unflatten(0, heads))
    with torch.autocast(hidden.device.type, enabled=False):
        # The key's bias adds the same to every token's score, which the softmax ignores.
        scores = probe.float() @ hidden.transpose(1, 2) * query.shape[-1] ** -0.5
        weights = attention.dropout(scores.masked_fill(~mask[:, None, :], float("-inf")).softmax(-1))
        pooled = weights @ hidden
    values = torch.einsum("bhw,hdw->bhd", pooled, attention.value.weight.unflatten(0, heads))
    return (values + weights.sum(-1, keepdim=True) * attention.value.bias.unflatten(0, heads)).flatten(1)


def _after_attention(layer: Any, mixed: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
    hidden = _add_and_norm(layer.attention.output, mixed, residual)
    return _add_and_norm(layer.output, layer.intermediate(hidden), hidden)


def _add_and_norm(block: Any, hidden: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
    hidden = block.dense(hidden)
    hidden = _cpu_dropout(hidden, block.dropout.p) if block.training and hidden.is_cpu else block.dropout(hidden)
    return block.LayerNorm(residual + hidden)


def _cpu_dropout(hidden: torch.Tensor, share: float) -> torch.Tensor:
    """Torch spends a 64-bit draw on each element, on one thread. Sixteen bits are enough, so a draw serves four."""
    draws = torch.empty(-(-hidden.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: hidden.numel()].view(hidden.shape) >= round(share * 2**16) - 2**15
    return hidden * kept / (1 - share)
