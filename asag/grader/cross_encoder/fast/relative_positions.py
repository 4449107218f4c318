"""What DeBERTa v3 adds to attention: how each token's content meets its distance from every other (He et al. 2021)."""

from collections.abc import Callable
from typing import Any

import torch

from asag.grader.hardware import to_device

# Takes queries and keys of [inputs, heads, length, width], and gives what is added to their scaled product.
Bias = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
# The scores are a sum of three products, and are scaled as one of three times the width.
TERMS = 3
# Few lengths make few shapes, each of which oneDNN compiles a kernel for.
_LENGTH_MULTIPLE = 16
# cuBLAS has its fast kernels only for rows of a whole number of 16 bytes.
_GPU_ROW_MULTIPLE = 8


def is_v3(config: Any) -> bool:
    """Version 2 shares the class, and has a convolution and other options that are not copied here."""
    shares_keys = config.relative_attention and getattr(config, "share_att_key", False)
    plain = not getattr(config, "conv_kernel_size", 0)
    return bool(shares_keys and plain and set(config.pos_att_type or ()) == {"c2p", "p2c"})


class RelativePositions:
    """Only the distances that occur in a batch are projected, where the plain model takes all 512."""

    def __init__(self, encoder: Any, longest: int) -> None:
        table = encoder.get_rel_embedding()
        self._multiple = 1 if table.is_cpu else _GPU_ROW_MULTIPLE
        self._farthest = longest + -longest % _LENGTH_MULTIPLE + self._multiple
        # Far distances share a row of the table, in the same way in both directions.
        ahead = encoder.get_rel_pos(torch.empty(1, 0), torch.empty(self._farthest + 1, 0))[0, :, 0]
        rows = (torch.cat([-ahead[1:].flip(0), ahead]) + len(table) // 2).clamp(0, len(table) - 1)
        self._table, rows = table[int(rows[0]) : int(rows[-1]) + 1], rows - rows[0]
        self._rising, self._falling = to_device(torch.stack([rows, rows.flip(0)]).numpy(), table.device)

    def bias(self, attention: Any, dtype: torch.dtype) -> Bias:
        table, heads = attention.pos_dropout(self._table), (attention.num_attention_heads, -1)
        scale = (attention.attention_head_size * TERMS) ** -0.5
        as_queries, as_keys = (
            (project(table).to(dtype) * scale).index_select(0, rows).unflatten(-1, heads)
            for project, rows in ((attention.query_proj, self._rising), (attention.key_proj, self._falling))
        )
        return lambda query, key: self._with_others(query, as_keys) + self._with_others(key, as_queries).mT

    def _with_others(self, tokens: torch.Tensor, distances: torch.Tensor) -> torch.Tensor:
        """Each token's product with its distance from each other token.

        A token needs the same run of distances as the one before it, moved by one. So a view picks them, at no cost.
        """
        length = tokens.shape[2]
        start, count = self._farthest - length + 1, 2 * length - 1
        every = torch.einsum("bhtd,rhd->bhtr", tokens, distances[start : start + count + -count % self._multiple])
        *outer, row, column = every.stride()
        strides = (*outer, max(row - column, 0), column)
        return every.as_strided((*every.shape[:3], length), strides, every.storage_offset() + (length - 1) * column)
