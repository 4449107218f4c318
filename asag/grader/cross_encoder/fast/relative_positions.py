"""What DeBERTa v3 adds to attention: how each token's content meets its distance from every other (He et al. 2021)."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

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
        distances = encoder.get_rel_pos(torch.empty(longest + -longest % _LENGTH_MULTIPLE, 0))[0]
        rows = (distances + len(table) // 2).clamp(0, len(table) - 1)
        # The row grows with the query's place and falls with the key's, so the corners hold the extremes.
        self._first_rows, self._last_rows = (rows[0] - rows[0, -1]).tolist(), (rows[:, 0] - rows[0, -1]).tolist()
        self._multiple = 1 if table.is_cpu else _GPU_ROW_MULTIPLE
        self._table = F.pad(table[int(rows[0, -1]) : int(rows[-1, 0]) + 1], (0, 0, 0, self._multiple - 1))
        self._rows = to_device((rows - rows[0, -1]).numpy(), table.device)

    def bias(self, attention: Any, dtype: torch.dtype) -> Bias:
        table, heads = attention.pos_dropout(self._table), (attention.num_attention_heads, -1)
        scale = (attention.attention_head_size * TERMS) ** -0.5
        as_queries, as_keys = (
            project(table).to(dtype).unflatten(-1, heads) * scale
            for project in (attention.query_proj, attention.key_proj)
        )

        def added(query: torch.Tensor, key: torch.Tensor) -> torch.Tensor:
            length = query.shape[2]
            start, stop = self._first_rows[length - 1], self._last_rows[length - 1] + 1
            near = slice(start, stop + (start - stop) % self._multiple)
            rows = (self._rows[:length, :length] - start).expand(*query.shape[:2], -1, -1)
            to_position = torch.einsum("bhtd,rhd->bhtr", query, as_keys[near]).gather(3, rows)
            from_position = torch.einsum("bhtd,rhd->bhtr", key, as_queries[near]).gather(3, rows.mT).mT
            return to_position + from_position

        return added
