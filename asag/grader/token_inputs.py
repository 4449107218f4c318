"""Many inputs as token ids on a device, where they are masked, cut and compared with no Python for each."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F

from asag.grader.hardware import to_device

# Odd, with well-spread bits: the multipliers of SplitMix64, as signed numbers.
_SPREAD, _MIX = -0x61C8864680B583EB, -0x40A7B892E31B1A47


@dataclass(frozen=True)
class TokenInputs:
    """An input is `lengths` of the `ids`, from its offset. Its answer is `answer_sizes` tokens from `answer_start`.

    Only `ids` lie on the device, so that batches are planned without waiting for it. Inputs of different `groups`
    never share a batch: a prompted model's group names the prompt's beginning, which `beginnings` holds.
    `part_sizes` are those of an encoder that puts a context in parts.
    """

    ids: torch.Tensor
    offsets: np.ndarray
    lengths: np.ndarray
    answer_start: int
    answer_sizes: np.ndarray
    groups: np.ndarray
    beginnings: dict[int, tuple[int, ...]] = field(default_factory=dict)
    part_sizes: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, places: np.ndarray) -> Self:
        return replace(
            self,
            offsets=self.offsets[places],
            lengths=self.lengths[places],
            answer_sizes=self.answer_sizes[places],
            groups=self.groups[places],
            part_sizes=None if self.part_sizes is None else self.part_sizes[places],
        )

    def padded(self, pad_id: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
        """The ids as [inputs, longest], and which of those places are real."""
        offsets, lengths = to_device(np.stack([self.offsets, self.lengths])[..., None], self.ids.device)
        places = torch.arange(self.lengths.max(), device=self.ids.device)
        is_real = places < lengths
        return torch.where(is_real, self.ids[(offsets + places) * is_real], pad_id), is_real

    def keys(self) -> np.ndarray:
        """A sum of the ids, each times a 64-bit weight for its place, so two inputs collide about once in 2**64."""
        ends, total = self.lengths.cumsum(), int(self.lengths.sum())
        offsets, lengths, ends = to_device(np.stack([self.offsets, self.lengths, ends]), self.ids.device)
        owners = torch.repeat_interleave(lengths, output_size=total)
        places = torch.arange(total, device=self.ids.device) - (ends - lengths)[owners]
        weights = (torch.arange(self.lengths.max(initial=0), device=self.ids.device) + 1) * _SPREAD
        weights = (weights ^ (weights >> 31)) * _MIX
        # The shift keeps ids of 0 and -1 from weighing nothing.
        terms = (self.ids[offsets[owners] + places] + 2) * ((weights ^ (weights >> 29)) | 1)[places]
        sums = F.pad(terms.cumsum(0), (1, 0))
        return (sums[ends] - sums[ends - lengths]).cpu().numpy() + self.answer_sizes * _MIX + self.groups

    def varied(self, keep: torch.Tensor, mask_id: int | None) -> Self:
        ids, is_real = self.padded()
        sizes, width = to_device(self.answer_sizes, ids.device)[:, None], ids.shape[1]
        hidden = ~keep & (torch.arange(keep.shape[1], device=ids.device) < sizes)
        hidden = F.pad(hidden, (self.answer_start, width - self.answer_start - hidden.shape[1]))
        varied = replace(self, offsets=np.arange(len(self)) * width)
        if mask_id is not None:
            return replace(varied, ids=ids.masked_fill(hidden, mask_id).flatten())
        order = (hidden | ~is_real).byte().argsort(dim=1, stable=True)
        removed = hidden.sum(1).cpu().numpy()
        return replace(
            varied,
            ids=ids.gather(1, order).flatten(),
            lengths=self.lengths - removed,
            answer_sizes=self.answer_sizes - removed,
        )
