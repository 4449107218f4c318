"""Batches of similar length under a token budget, which shrink when memory runs out."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch

from asag.grader.cross_encoder.encoding import ModelInput, PairEncoder
from asag.grader.hardware import is_out_of_memory, to_device
from asag.grader.token_inputs import TokenInputs


class Batch(NamedTuple):
    """The tensors are [inputs, length], on the device. The rest stays on the host, where reading it costs no wait.

    `answer_places` is [inputs, 2]: where each answer starts and stops. `part_sizes` is as in `TokenInputs`.
    """

    ids: torch.Tensor
    type_ids: torch.Tensor
    mask: torch.Tensor
    lengths: np.ndarray
    answer_places: np.ndarray
    part_sizes: np.ndarray | None = None


def batch_indices(lengths: Sequence[int] | np.ndarray, budget: int, padded: bool = True) -> Iterator[np.ndarray]:
    """Longest first, so that memory runs out at once or never. An input over the budget goes alone.

    `padded` says whether the model spends work on padding, which then counts against the budget.
    """
    order = np.argsort(np.negative(lengths), kind="stable")
    ordered = np.asarray(lengths)[order]
    spent, start = ordered.cumsum(), 0
    while start < len(order):
        if padded:
            stop = start + budget // max(ordered[start], 1)
        else:
            stop = np.searchsorted(spent, spent[start] - ordered[start] + budget, "right")
        yield order[start : (start := max(int(stop), start + 1))]


def compute_in_batches(
    compute: Callable[[np.ndarray], torch.Tensor], lengths: np.ndarray, groups: np.ndarray, budget: int, padded: bool
) -> torch.Tensor:
    """`compute` takes the places of a batch, all of one group, and gives a row for each. The rows stay on the device.

    Nothing here waits for a GPU, so the next batch is planned and copied while this one computes.
    """
    places, rows = list[np.ndarray](), list[torch.Tensor]()
    is_done = np.zeros(len(lengths), bool)
    for group in np.unique(groups):
        while len(waiting := np.flatnonzero(~is_done & (groups == group))):
            try:
                for chosen in batch_indices(lengths[waiting], budget, padded):
                    batch = waiting[chosen]
                    rows.append(compute(batch).detach())
                    places.append(batch)
                    is_done[batch] = True
            except Exception as error:
                if not is_out_of_memory(error) or len(batch) == 1:
                    raise
                budget = (lengths[batch].max() * len(batch) if padded else lengths[batch].sum()) // 2
    return torch.cat(rows)[to_device(np.concatenate(places).argsort(), rows[0].device)]


def pair_inputs(column: pa.Array, encoder: PairEncoder, device: torch.device) -> TokenInputs:
    """From what the encoder's `to_arrow` gave."""
    rows, of_rows = column.flatten()
    ids, lengths, boundaries = (
        it.to_numpy().astype(np.int64) for it in (rows.flatten(), rows.value_lengths(), of_rows)
    )
    # Every answer starts at one place, and stops at one distance from its boundary.
    places = encoder.answer_places(ModelInput((), 0))
    parts = encoder.part_sizes(ids, lengths, boundaries) if encoder.in_parts else None
    return TokenInputs(
        ids=to_device(ids, device),
        offsets=lengths.cumsum() - lengths,
        lengths=lengths,
        answer_start=places.start,
        answer_sizes=boundaries + places.stop - places.start,
        # Many short parts would be padded to the length of one long one.
        groups=np.zeros(len(lengths), np.int64) if parts is None else np.count_nonzero(parts, axis=1),
        part_sizes=parts,
    )


def collate(inputs: Sequence[ModelInput] | TokenInputs, encoder: PairEncoder, device: torch.device) -> Batch:
    if not isinstance(inputs, TokenInputs):
        inputs = pair_inputs(encoder.to_arrow(inputs), encoder, device)
    ids, mask = inputs.padded(encoder.pad_id)
    stops = inputs.answer_start + inputs.answer_sizes
    types = torch.zeros_like(ids)
    if encoder.second_type or encoder.last_type:
        boundaries = stops - encoder.answer_places(ModelInput((), 0)).stop
        second, last = to_device(np.stack([boundaries, inputs.lengths - 1])[..., None], device)
        places = torch.arange(ids.shape[1], device=device)
        types = (mask & (places >= second)) * encoder.second_type
        types = types.masked_fill(places == last, encoder.last_type)
    answer_places = np.column_stack([np.full_like(stops, inputs.answer_start), stops])
    return Batch(ids, types, mask, inputs.lengths, answer_places, inputs.part_sizes)


def padding_mask(lengths: np.ndarray) -> np.ndarray:
    """True at the real places of rows that are padded to the longest."""
    return np.arange(lengths.max()) < lengths[:, None]
