"""Batches of similar length under a token budget, which shrink when memory runs out."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from asag.grader.hardware import is_out_of_memory, to_device

# The GPU benchmark runs this file where only torch is installed.
if TYPE_CHECKING:
    from asag.grader.cross_encoder.encoding import ModelInput, PairEncoder


class Batch(NamedTuple):
    """The tensors are [inputs, length], on the device. The rest stays on the host, where reading it costs no wait."""

    ids: torch.Tensor
    type_ids: torch.Tensor
    mask: torch.Tensor
    lengths: np.ndarray
    answer_places: list[slice]


def batch_indices(lengths: Sequence[int], budget: int, padded: bool = True) -> Iterator[list[int]]:
    """Longest first, so that memory runs out at once or never. An input over the budget goes alone.

    `padded` says whether the model spends work on padding, which then counts against the budget.
    """
    batch: list[int] = []
    spent = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if batch and spent + lengths[batch[0] if padded else index] > budget:
            yield batch
            batch, spent = [], 0
        batch.append(index)
        spent += lengths[batch[0] if padded else index]
    if batch:
        yield batch


def compute_in_batches(
    compute: Callable[[list[int]], torch.Tensor], lengths: Sequence[int], budget: int, padded: bool
) -> list[np.ndarray]:
    """`compute` takes a batch's indices and gives a row for each. The rows leave the device together, at the end."""
    done: list[tuple[list[int], torch.Tensor]] = []
    waiting = list(range(len(lengths)))
    while waiting:
        try:
            for places in batch_indices([lengths[index] for index in waiting], budget, padded):
                indices = [waiting[place] for place in places]
                done.append((indices, compute(indices).detach()))
        except Exception as error:
            if not is_out_of_memory(error) or len(indices) == 1:
                raise
            failed = [lengths[index] for index in indices]
            budget = (max(failed) * len(failed) if padded else sum(failed)) // 2
        waiting = sorted(set(waiting).difference(*(indices for indices, _ in done)))
    return _fetch(done) if done else []


def _fetch(done: Sequence[tuple[list[int], torch.Tensor]]) -> list[np.ndarray]:
    flat = torch.cat([rows.flatten() for _, rows in done]).cpu().double()
    found: dict[int, np.ndarray] = {}
    for (indices, rows), values in zip(done, flat.split([rows.numel() for _, rows in done]), strict=True):
        found.update(zip(indices, values.view(rows.shape).numpy(), strict=True))
    return [found[index] for index in range(len(found))]


def collate(inputs: Sequence["ModelInput"], encoder: "PairEncoder", device: torch.device) -> Batch:
    lengths = np.array([len(item.ids) for item in inputs])
    mask = padding_mask(lengths)
    ids = np.full(mask.shape, encoder.pad_id, dtype=np.int64)
    ids[mask] = np.fromiter(chain.from_iterable(item.ids for item in inputs), np.int64, lengths.sum())
    second = mask & (np.arange(lengths.max()) >= np.array([item.boundary for item in inputs])[:, None])
    types = np.where(second, encoder.second_type, 0)
    types[np.arange(len(inputs)), lengths - 1] = encoder.last_type
    return Batch(
        ids=to_device(ids, device),
        type_ids=to_device(types, device),
        mask=to_device(mask, device),
        lengths=lengths,
        answer_places=list(map(encoder.answer_places, inputs)),
    )


def padding_mask(lengths: np.ndarray) -> np.ndarray:
    """True at the real places of rows that are padded to the longest."""
    return np.arange(lengths.max()) < lengths[:, None]
