"""Input x gradient, through Captum: one pass, read in either of two ways."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from captum.attr import InputXGradient

from asag.attribution.settings import ExplainSettings
from asag.attribution.subjects import Attributions, Subjects
from asag.grader.batching import Batch
from asag.grader.interface import ZERO_ID, GradientGrader


def explain(grader: GradientGrader, subjects: Subjects, settings: ExplainSettings) -> Attributions:
    """The sum over a token's embedding: a first-order guess at what zeroing it would change."""
    return _attribute(grader, subjects, lambda products: products.sum(-1))


def explain_by_size(grader: GradientGrader, subjects: Subjects, settings: ExplainSettings) -> Attributions:
    """The L2 norm: how much a token matters, but not which way. Every score takes the sign of the grade given."""
    sizes = _attribute(grader, subjects, lambda products: products.norm(dim=-1))
    return replace(sizes, scores=sizes.scores * subjects.signs[:, None])


def _attribute(
    grader: GradientGrader, subjects: Subjects, per_token: Callable[[torch.Tensor], torch.Tensor]
) -> Attributions:
    def of_batch(_: np.ndarray, batch: Batch) -> torch.Tensor:
        # Summed, since Captum would start the backward pass from each input's output apart.
        method = InputXGradient(lambda embeddings: grader.network(batch, embeddings).sum()[None])
        return subjects.of_answer(per_token(method.attribute(grader.network.embed(batch.ids).requires_grad_())))

    scores = grader.map_batches(of_batch, subjects.inputs).double()
    return Attributions(subjects, scores, subjects.outputs_without_answer(ZERO_ID), evaluations=2)
