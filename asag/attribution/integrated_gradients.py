"""Integrated Gradients, through Captum, spending steps only where the path needs them.

IG is additive along its path, and on each stretch the scores must add up to the change in the output. So the path is
cut into stretches, and those that miss their own sum by most are halved until the misses are small.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from captum.attr import IntegratedGradients

from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject, baseline_id
from asag.grader.batching import Batch, batch_indices
from asag.grader.interface import GradientGrader

# Chosen on dev answers, as the cheapest start that seldom steps over a sharp turn of the output.
_FIRST_STRETCHES = 3
_STEPS_IN_A_STRETCH = 4
# A miss this small may be the model's own rounding, which no further step can cure.
_ROUNDING = {torch.float32: 1e-4, torch.bfloat16: 5e-3}

Stretch = tuple[float, float]


@dataclass
class _Path:
    """The straight line from the baseline, at 0, to the answer, at 1."""

    subject: Subject
    baseline: Any
    outputs: dict[float, float]
    scores: dict[Stretch, np.ndarray] = field(default_factory=dict)
    steps: int = 0
    capped: bool = False

    def refine(self, settings: ExplainSettings, rounding: float) -> list[Stretch]:
        """Replaces the worst stretch by its halves, unless the path is done."""
        misses = {
            (start, end): max(0.0, abs(scores.sum() - (self.outputs[end] - self.outputs[start])) - rounding)
            for (start, end), scores in self.scores.items()
        }
        if sum(misses.values()) <= settings.tolerance * np.abs(self.total).sum():
            return []
        if self.steps + 2 * _STEPS_IN_A_STRETCH > settings.max_steps:
            self.capped = True
            return []
        start, end = max(misses, key=misses.__getitem__)
        del self.scores[start, end]
        return [(start, (start + end) / 2), ((start + end) / 2, end)]

    @property
    def total(self) -> np.ndarray:
        return np.sum(list(self.scores.values()), axis=0)


def explain(grader: GradientGrader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    baselines = [subject.without_answer(baseline_id(grader, settings)) for subject in subjects]
    paths = [
        _Path(subject, baseline, {0.0: output, 1.0: subject.output})
        for subject, baseline, output in zip(subjects, baselines, grader.log_odds(baselines).tolist(), strict=True)
    ]
    first = list(pairwise(np.linspace(0, 1, _FIRST_STRETCHES + 1).tolist()))
    work = [(path, stretch) for path in paths for stretch in first]
    unfinished = paths
    # Each round's stretches, of all answers, share their batches.
    while work:
        _find_outputs(grader, [(path, end) for path, (_, end) in work if end not in path.outputs])
        _integrate(grader, work)
        halves = [(path, path.refine(settings, _ROUNDING[grader.network.dtype])) for path in unfinished]
        unfinished = [path for path, stretches in halves if stretches]
        work = [(path, stretch) for path, stretches in halves for stretch in stretches]
    return [Attribution(path.total, path.outputs[0.0], path.steps + len(path.outputs), path.capped) for path in paths]


def _find_outputs(grader: GradientGrader, points: Sequence[tuple[_Path, float]]) -> None:
    for indices, batch in grader.batches([path.subject.encoded.input for path, _ in points]):
        chosen = [points[index] for index in indices]
        with torch.inference_mode():
            outputs = grader.network(batch, _embeddings_at(grader, batch, chosen)).tolist()
        for (path, place), output in zip(chosen, outputs, strict=True):
            path.outputs[place] = output


def _integrate(grader: GradientGrader, work: Sequence[tuple[_Path, Stretch]]) -> None:
    method = IntegratedGradients(lambda embeddings, *batch: grader.network(Batch(*batch), embeddings))
    lengths = [len(path.baseline.ids) for path, _ in work]
    # Captum repeats a batch for each step, and takes as many steps at once as the budget allows.
    for indices in batch_indices(lengths, grader.batch_tokens, padded=True):
        chosen = [work[index] for index in indices]
        batch = grader.collate([path.subject.encoded.input for path, _ in chosen])
        starts, ends = (_embeddings_at(grader, batch, [(path, ends[side]) for path, ends in chosen]) for side in (0, 1))
        scores = method.attribute(
            ends,
            starts,
            additional_forward_args=tuple(batch),
            n_steps=_STEPS_IN_A_STRETCH,
            internal_batch_size=len(chosen) * max(1, grader.batch_tokens // batch.ids.numel()),
        )
        for (path, stretch), tokens in zip(chosen, scores.detach().sum(-1).double().cpu().numpy(), strict=True):
            path.scores[stretch] = tokens[path.subject.encoded.positions]
            path.steps += _STEPS_IN_A_STRETCH


def _embeddings_at(grader: GradientGrader, batch: Batch, points: Sequence[tuple[_Path, float]]) -> torch.Tensor:
    baselines = grader.collate([path.baseline for path, _ in points])
    places = torch.tensor([place for _, place in points], device=grader.device)[:, None, None]
    return torch.lerp(grader.network.embed(baselines.ids), grader.network.embed(batch.ids), places)
