"""From tokens to words to sentences to a rationale, as ExASAG defines it. NaN stands for no score."""

import torch

from asag.attribution.subject import NO_UNIT
from asag.attribution.subjects import Attributions, Subjects


def sums_by(units: torch.Tensor, values: torch.Tensor, width: int) -> torch.Tensor:
    """For each answer, the sum of the values that belong to each of `width` units."""
    return values.new_zeros(len(values), width + 1).scatter_add_(1, units - NO_UNIT, values)[:, 1:]


def ranks(subjects: Subjects, scores: torch.Tensor) -> torch.Tensor:
    """0 for what pushes hardest toward the grade given. What has no score comes last."""
    against = (-subjects.signs[:, None] * scores).nan_to_num(torch.inf)
    return against.argsort(dim=1, stable=True).argsort(dim=1)


def word_scores(subjects: Subjects, tokens: torch.Tensor, how: str) -> torch.Tensor:
    """The sum or the mean of each word's tokens. A word past the length limit was never read, and has no score."""
    read, width = subjects.counts("sentence_of_word"), subjects.counts("words").max(initial=1)
    scores = sums_by(subjects.word_of_token, tokens, width)
    if how == "mean":
        scores = scores / sums_by(subjects.word_of_token, torch.ones_like(tokens), width).clamp(min=1)
    return scores.masked_fill(torch.arange(width, device=scores.device) >= subjects.tensor(read)[:, None], torch.nan)


def sentence_scores(found: Attributions, words: torch.Tensor) -> torch.Tensor:
    """The mean over each sentence's content words, if it has any.

    Where the method's players are sentences it is the sum over the tokens, since a mean would punish a long one.
    """
    subjects = found.subjects
    width, of_word = subjects.counts("sentences").max(initial=1), subjects.tensor(subjects.padded("sentence_of_word"))
    words = words[:, : of_word.shape[1]]
    means = sums_by(of_word, words, width) / sums_by(of_word, torch.ones_like(words), width)
    totals, sizes = (
        sums_by(subjects.sentence_of_token, it, width) for it in (found.scores, subjects.is_token.double())
    )
    whole = subjects.tensor(found.of_sentences).reshape(-1, 1)
    return torch.where(whole, totals.masked_fill(sizes == 0, torch.nan), means)
