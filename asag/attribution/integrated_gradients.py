"""Integrated Gradients, through Captum, spending steps only where the path needs them.

IG is additive along its path, and on each stretch the scores must add up to the change in the output. So the path is
cut into stretches, and those that miss their own sum by most are halved until the misses are small.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from captum.attr import IntegratedGradients

from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject, baseline_id
from asag.grader.batching import Batch
from asag.grader.hardware import to_device
from asag.grader.interface import GradientGrader

# Chosen on dev answers, as the cheapest start that seldom steps over a sharp turn of the output.
_FIRST_STRETCHES = 3
_STEPS_IN_A_STRETCH = 4
# A miss this small may be the model's own rounding, which no further step can cure.
_ROUNDING = {torch.float32: 1e-4, torch.bfloat16: 5e-3, torch.float16: 1e-3}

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
    def of_batch(indices: list[int], batch: Batch) -> torch.Tensor:
        return grader.network(batch, _embeddings_at(grader, batch, [points[index] for index in indices]))

    with torch.inference_mode():
        outputs = grader.map_batches(of_batch, [path.subject.encoded.input for path, _ in points])
    for (path, place), output in zip(points, outputs, strict=True):
        path.outputs[place] = float(output)


def _integrate(grader: GradientGrader, work: Sequence[tuple[_Path, Stretch]]) -> None:
    def of_batch(indices: list[int], batch: Batch) -> torch.Tensor:
        chosen = [work[index] for index in indices]
        starts = _embeddings_at(grader, batch, [(path, start) for path, (start, _) in chosen])
        ends = _embeddings_at(grader, batch, [(path, end) for path, (_, end) in chosen])
        method = IntegratedGradients(partial(grader.network, batch))
        return method.attribute(ends, starts, n_steps=_STEPS_IN_A_STRETCH, internal_batch_size=len(chosen)).sum(-1)

    scores = grader.map_batches(of_batch, [path.subject.encoded.input for path, _ in work])
    for (path, stretch), tokens in zip(work, scores, strict=True):
        path.scores[stretch] = tokens[path.subject.encoded.positions]
        path.steps += _STEPS_IN_A_STRETCH


def _embeddings_at(grader: GradientGrader, batch: Batch, points: Sequence[tuple[_Path, float]]) -> torch.Tensor:
    baselines = grader.collate([path.baseline for path, _ in points])
    places = to_device(np.array([place for _, place in points], dtype=np.float32), grader.device)[:, None, None]
    return torch.lerp(grader.network.embed(baselines.ids), grader.network.embed(batch.ids), places)
