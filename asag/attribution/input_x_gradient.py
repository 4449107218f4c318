"""Input x gradient, through Captum: one pass, read in either of two ways."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import torch
from captum.attr import InputXGradient

from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject
from asag.grader.batching import Batch
from asag.grader.interface import ZERO_ID, GradientGrader


def explain(grader: GradientGrader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    """The sum over a token's embedding: a first-order guess at what zeroing it would change."""
    return _attribute(grader, subjects, lambda products: products.sum(-1))


def explain_by_size(
    grader: GradientGrader, subjects: Sequence[Subject], settings: ExplainSettings
) -> list[Attribution]:
    """The L2 norm: how much a token matters, but not which way. Every score takes the sign of the grade given."""
    sizes = _attribute(grader, subjects, lambda products: products.norm(dim=-1))
    return [
        size if subject.passes else replace(size, scores=-size.scores)
        for subject, size in zip(subjects, sizes, strict=True)
    ]


def _attribute(
    grader: GradientGrader, subjects: Sequence[Subject], per_token: Callable[[torch.Tensor], torch.Tensor]
) -> list[Attribution]:
    network = grader.network
    zeroed = grader.log_odds([subject.without_answer(ZERO_ID) for subject in subjects])

    def of_batch(_: list[int], batch: Batch) -> torch.Tensor:
        return per_token(InputXGradient(partial(network, batch)).attribute(network.embed(batch.ids).requires_grad_()))

    scores = grader.map_batches(of_batch, [subject.encoded.input for subject in subjects])
    return [
        Attribution(tokens[subject.encoded.positions], empty, evaluations=2)
        for subject, tokens, empty in zip(subjects, scores, zeroed.tolist(), strict=True)
    ]
