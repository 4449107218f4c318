"""An answer past the model's length is read in overlapping windows, each beside the whole context.

The windows are cut from the embeddings, inside the network, so every explainer sees one function of the whole answer.
"""

from typing import NamedTuple

import numpy as np
import torch

from asag.grader.cross_encoder.encoding import count_windows


class Windows(NamedTuple):
    """For each window, the input that it is cut from and its tokens' places there. `counts` is by input."""

    owners: torch.Tensor
    places: torch.Tensor
    mask: torch.Tensor
    counts: list[int]

    def cut(self, tokens: torch.Tensor) -> torch.Tensor:
        return tokens[self.owners[:, None], self.places]

    def pool(self, logits: torch.Tensor, log_odds: torch.Tensor) -> torch.Tensor:
        """A smooth maximum: what earns the marks may stand in any one window, and the others need not repeat it."""
        parts = zip(logits.split(self.counts), log_odds.split(self.counts), strict=True)
        return torch.stack([merit.softmax(0) @ of_windows for of_windows, merit in parts])


def find_windows(mask: torch.Tensor, in_answer: torch.Tensor, max_tokens: int) -> Windows:
    by_input = [_places(int(real.sum()), flags, max_tokens) for real, flags in zip(mask, in_answer.cpu(), strict=True)]
    windows = [torch.from_numpy(places) for of_input in by_input for places in of_input]
    places = torch.nn.utils.rnn.pad_sequence(windows, batch_first=True, padding_value=-1).to(mask.device)
    counts = list(map(len, by_input))
    owners = torch.repeat_interleave(torch.tensor(counts, device=mask.device))
    return Windows(owners, places.clamp(min=0), places >= 0, counts)


def _places(length: int, in_answer: torch.Tensor, max_tokens: int) -> list[np.ndarray]:
    if length <= max_tokens:
        return [np.arange(length)]
    answer = np.flatnonzero(in_answer)
    room = max_tokens - (length - len(answer))
    starts = np.linspace(0, len(answer) - room, count_windows(len(answer), room)).round().astype(int)
    return [np.r_[: answer[0], answer[start : start + room], answer[-1] + 1 : length] for start in starts]
