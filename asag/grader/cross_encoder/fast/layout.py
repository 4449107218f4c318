"""A batch's tokens laid end to end, and where each input lies among them."""

from typing import NamedTuple

import numpy as np
import torch

from asag.grader.batching import Batch
from asag.grader.hardware import to_device

# oneDNN compiles and keeps a kernel for each shape that it meets, so token counts are rounded up to few shapes.
_CPU_ROW_MULTIPLE = 16
# On a GPU, each further group launches kernels in every layer, so it must save this much padding.
_WORTH_A_GROUP, _MOST_GROUPS = 512, 6


class Group(NamedTuple):
    """Neighbouring inputs that take `length` places each. If some are padded, `mask` is [inputs, 1, 1, length]."""

    inputs: int
    length: int
    mask: torch.Tensor | None


class Layout:
    """Moves between padded [inputs, length, width] and packed [tokens, width], in which the longest input is first.

    With `varlen`, attention reads the packed tokens as they are, between `starts`. Otherwise it reads each of `groups`
    as a view. A CPU pays for padding, so it has a group for each length. A GPU pays for launches, so it has few.
    """

    def __init__(self, batch: Batch, varlen: bool) -> None:
        device, (inputs, self.longest) = batch.mask.device, batch.mask.shape
        order = np.argsort(-batch.lengths, kind="stable")
        lengths = batch.lengths[order]
        room = lengths if varlen or device.type == "cpu" else grouped_lengths(lengths)
        starts = np.r_[0, room.cumsum()]
        # Flash attention leaves any row past the last input uninitialised, which makes gradients NaN.
        self._spare = int(-starts[-1] % _CPU_ROW_MULTIPLE) if device.type == "cpu" else 0
        to_packed = np.arange(starts[-1]) + np.repeat(order * self.longest - starts[:-1], room)
        self._to_packed = to_device(np.pad(to_packed, (0, self._spare)), device)
        # A padding slot repeats its input's last token.
        to_padded = np.empty((inputs, self.longest), np.int64)
        to_padded[order] = starts[:-1, None] + np.minimum(np.arange(self.longest), lengths[:, None] - 1)
        self._to_padded = to_device(to_padded, device)
        self.starts = to_device(starts.astype(np.int32), device) if varlen else None
        self.groups = [] if varlen else [_group(lengths[rows], device) for rows in runs(room)]

    def pack(self, padded: torch.Tensor) -> torch.Tensor:
        return padded.flatten(0, 1).index_select(0, self._to_packed)

    def unpack(self, packed: torch.Tensor) -> torch.Tensor:
        return packed.index_select(0, self._to_padded.flatten()).unflatten(0, self._to_padded.shape)

    def first_tokens(self, packed: torch.Tensor) -> torch.Tensor:
        return packed.index_select(0, self._to_padded[:, 0])

    def cut(self, packed: torch.Tensor) -> list[torch.Tensor]:
        """Each group, as a view of [inputs, length, width]."""
        *parts, _ = packed.split([*(group.inputs * group.length for group in self.groups), self._spare])
        return [part.unflatten(0, (group.inputs, -1)) for part, group in zip(parts, self.groups, strict=True)]

    def join(self, parts: list[torch.Tensor]) -> torch.Tensor:
        spare = parts[0].new_zeros(self._spare, parts[0].shape[-1])
        return torch.cat([*(part.flatten(0, 1) for part in parts), spare])


def runs(values: np.ndarray) -> list[slice]:
    """Each stretch of equal values."""
    edges = [0, *(np.flatnonzero(np.diff(values)) + 1).tolist(), len(values)]
    return list(map(slice, edges, edges[1:]))


def grouped_lengths(lengths: np.ndarray) -> np.ndarray:
    """What each of these falling lengths is padded to. Each cut is made where it saves the most padding."""
    room = np.full_like(lengths, lengths[0])
    for _ in range(_MOST_GROUPS - 1):
        ends = np.searchsorted(-room, -room, side="right")
        saved = (room - lengths) * (ends - np.arange(len(lengths)))
        cut = saved.argmax()
        if saved[cut] < _WORTH_A_GROUP:
            break
        room[cut : ends[cut]] = lengths[cut]
    return room


def _group(lengths: np.ndarray, device: torch.device) -> Group:
    longest = int(lengths[0])
    if lengths[-1] == longest:
        return Group(len(lengths), longest, None)
    return Group(len(lengths), longest, to_device(np.arange(longest) < lengths[:, None, None, None], device))
