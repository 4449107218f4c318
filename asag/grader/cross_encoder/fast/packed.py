"""A cheaper forward pass for BERT, RoBERTa and DeBERTa v3, equal to the plain one.

It runs the model's own weights, with two savings. The linear layers see only real tokens, laid end to end. And the
head reads only the first token, so the last layer computes nothing else.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch.nn.functional as F
from torch.nn.attention.varlen import varlen_attn

from asag.grader.batching import Batch
from asag.grader.cross_encoder.fast.layout import Layout
from asag.grader.cross_encoder.fast.relative_positions import TERMS, Bias, RelativePositions, is_v3

_ARCHITECTURES = {
    "BertForSequenceClassification",
    "RobertaForSequenceClassification",
    "XLMRobertaForSequenceClassification",
}
_DEBERTA = "DebertaV2ForSequenceClassification"


def supports(model: Any) -> bool:
    stock = type(model).__module__.startswith("transformers.models.")
    if type(model).__name__ == _DEBERTA:
        return stock and is_v3(model.config)
    return stock and type(model).__name__ in _ARCHITECTURES and not model.config.is_decoder


def projection_names(attention: Any) -> list[str]:
    return [name if hasattr(attention, name) else f"{name}_proj" for name in ("query", "key", "value")]


def has_relative_positions(model: Any) -> bool:
    return type(model).__name__ == _DEBERTA


def after_attention(layer: Any, mixed: torch.Tensor, residual: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The rest of a layer, which treats each token alone. Gives its output in float32, and in the type of `mixed`."""
    hidden = _add_and_norm(layer.attention.output, mixed, residual)
    hidden = _add_and_norm(layer.output, layer.intermediate(hidden), hidden)
    return hidden, hidden.to(mixed.dtype)


def packed_pass(
    model: Any,
    batch: Batch,
    embeddings: torch.Tensor,
    dtype: torch.dtype,
    varlen: bool = False,
    rest_of_layer: Callable[..., tuple[torch.Tensor, torch.Tensor]] = after_attention,
    states_at: int = -1,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The logits, and each token's state as the layer `states_at` gets it.

    Matrix products run in `dtype`. The residual stream, the norms and the head stay in float32.
    `varlen` takes flash attention, which has neither dropout nor relative positions.
    """
    base = model.base_model
    layout = Layout(batch, varlen)
    hidden = layout.pack(base.embeddings(inputs_embeds=embeddings, token_type_ids=batch.type_ids))
    narrow = hidden.to(dtype)
    *layers, last = base.encoder.layer
    positions = RelativePositions(base.encoder, layout.longest) if has_relative_positions(model) else None
    with torch.autocast(hidden.device.type, dtype, enabled=dtype != torch.float32):
        lower = None
        for number, layer in enumerate(layers):
            if number == states_at:
                lower = layout.unpack(hidden)
            hidden, narrow = rest_of_layer(layer, _attend(layer.attention.self, narrow, layout, positions), hidden)
        padded = layout.unpack(hidden)
        if positions:
            mixed = layout.first_tokens(_attend(last.attention.self, narrow, layout, positions))
        else:
            mixed = _attend_from_first(last.attention.self, padded, batch.mask)
        first = after_attention(last, mixed, layout.first_tokens(hidden))[0][:, None]
    pooler = model.pooler if positions else base.pooler
    logits = model.classifier(first if pooler is None else model.dropout(pooler(first)))
    return logits, padded if lower is None else lower


def _attend(attention: Any, hidden: torch.Tensor, layout: Layout, positions: RelativePositions | None) -> torch.Tensor:
    projected = [getattr(attention, name)(hidden) for name in projection_names(attention)]
    if layout.starts is not None:
        query, key, value = (part.unflatten(-1, (attention.num_attention_heads, -1)) for part in projected)
        mixed: Any = varlen_attn(query, key, value, layout.starts, layout.starts, layout.longest, layout.longest)
        return mixed.flatten(1)
    # On a CPU, these small products come in too many shapes for oneDNN's bfloat16 kernels to pay.
    dtype = torch.float32 if hidden.is_cpu else hidden.dtype
    bias = positions.bias(attention, dtype) if positions else None
    with torch.autocast(hidden.device.type, enabled=False):
        groups = zip(layout.groups, *(layout.cut(tensor.to(dtype)) for tensor in projected), strict=True)
        return layout.join([_mix(attention, parts, group.mask, bias).to(hidden.dtype) for group, *parts in groups])


def _mix(
    attention: Any, projected: Iterable[torch.Tensor], mask: torch.Tensor | None, bias: Bias | None
) -> torch.Tensor:
    query, key, value = (part.unflatten(-1, (attention.num_attention_heads, -1)).transpose(1, 2) for part in projected)
    dropout = attention.dropout.p if attention.training else 0.0
    scale = (query.shape[-1] * (TERMS if bias else 1)) ** -0.5
    if bias:
        added = bias(query, key)
        mask = added if mask is None else added.masked_fill_(~mask, float("-inf"))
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


def _add_and_norm(block: Any, hidden: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
    hidden = block.dense(hidden)
    hidden = _cpu_dropout(hidden, block.dropout.p) if block.training and hidden.is_cpu else block.dropout(hidden)
    return block.LayerNorm(residual + hidden)


def _cpu_dropout(hidden: torch.Tensor, share: float) -> torch.Tensor:
    """Torch spends a 64-bit draw on each element, on one thread. Sixteen bits are enough, so a draw serves four."""
    draws = torch.empty(-(-hidden.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: hidden.numel()].view(hidden.shape) >= round(share * 2**16) - 2**15
    return hidden * kept / (1 - share)
