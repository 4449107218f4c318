"""Batches of similar length under a token budget."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from asag.grader.cross_encoder.encoding import ModelInput, PairEncoder


class Batch(NamedTuple):
    ids: torch.Tensor
    type_ids: torch.Tensor
    mask: torch.Tensor
    in_answer: torch.Tensor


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


def collate(inputs: Sequence[ModelInput], encoder: PairEncoder, device: torch.device) -> Batch:
    lengths = np.array([len(item.ids) for item in inputs])
    positions = np.arange(lengths.max())
    mask = positions < lengths[:, None]
    ids = np.full(mask.shape, encoder.pad_id, dtype=np.int64)
    ids[mask] = np.concatenate([item.ids for item in inputs])
    second = mask & (positions >= np.array([item.boundary for item in inputs])[:, None])
    in_answer = np.zeros_like(mask)
    for row, item in zip(in_answer, inputs, strict=True):
        row[encoder.answer_places(item)] = True
    arrays = (ids, second.astype(np.int64) * encoder.second_type, mask, in_answer)
    return Batch(*(torch.from_numpy(array).to(device) for array in arrays))
