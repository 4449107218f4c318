"""Integrated Gradients, through Captum, spending steps only where the path needs them.

Each step gives the model's output and every token's slope at one place on the path. A spline through the slopes is
integrated, and between two steps the scores must add up to the change in the output. The next step goes where they
miss it by most, so no step is thrown away, and the check needs no pass of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from captum.attr import IntegratedGradients
from scipy.interpolate import CubicSpline

from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject, baseline_id
from asag.errors import GraderError
from asag.grader.batching import Batch
from asag.grader.hardware import to_device
from asag.grader.interface import GradientGrader

# Chosen on training answers. The output turns inside the path, so even steps do better than Gauss-Legendre's.
# A longer answer needs more, since its words' errors can cancel where the check does not see them.
_FEWEST_FIRST_STEPS, _MOST_FIRST_STEPS, _TOKENS_FOR_A_STEP = 6, 12, 8
# A miss this small may be the model's own rounding, which no further step can cure.
_ROUNDING = {torch.float32: 1e-4, torch.bfloat16: 5e-3, torch.float16: 1e-3}
# A miss that outlasts so much halving is a jump in the output, which has no slope to find.
_SHORTEST_STRETCH = 1e-5


@dataclass
class _Path:
    """The straight line from the baseline, at 0, to the answer, at 1."""

    subject: Subject
    baseline: Any
    outputs: dict[float, float]
    slopes: dict[float, np.ndarray] = field(default_factory=dict)
    capped: bool = False

    def first_places(self) -> list[float]:
        count = min(_FEWEST_FIRST_STEPS + len(self.subject.encoded.spans) // _TOKENS_FOR_A_STEP, _MOST_FIRST_STEPS)
        return [(step + 0.5) / count for step in range(count)]

    def next_places(self, settings: ExplainSettings, rounding: float) -> list[float]:
        """The middle of the worst stretch, unless the path is done."""
        places, scores = sorted(self.outputs), self.scores_by_stretch()
        misses = scores.sum(1) - np.diff([self.outputs[place] for place in places])
        misses -= misses.clip(-rounding, rounding)
        # The misses of neighbouring stretches mostly cancel, so they add up as independent errors do.
        if max(np.linalg.norm(misses), abs(misses.sum())) <= settings.tolerance * np.abs(scores.sum(0)).sum():
            return []
        self.capped = len(self.slopes) >= settings.max_steps
        worst = np.where(np.diff(places) > _SHORTEST_STRETCH, np.abs(misses), -1).argmax()
        return [] if self.capped else [(places[worst] + places[worst + 1]) / 2]

    def scores_by_stretch(self) -> np.ndarray:
        places = sorted(self.slopes)
        spline = CubicSpline(places, [self.slopes[place] for place in places], bc_type="natural")
        return np.diff(spline.antiderivative()([0, *places, 1]), axis=0)


def explain(grader: GradientGrader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    baselines = [subject.without_answer(baseline_id(grader, settings)) for subject in subjects]
    paths = [
        _Path(subject, baseline, {0.0: output, 1.0: subject.output})
        for subject, baseline, output in zip(subjects, baselines, grader.log_odds(baselines).tolist(), strict=True)
    ]
    steps = [(path, place) for path in paths for place in path.first_places()]
    unfinished, rounding = paths, _ROUNDING[grader.network.dtype]
    # Each round's steps, of all answers, share their batches.
    while steps:
        _take(grader, steps)
        steps = [(path, place) for path in unfinished for place in path.next_places(settings, rounding)]
        unfinished = [path for path, _ in steps]
    return [
        Attribution(path.scores_by_stretch().sum(0), path.outputs[0.0], len(path.outputs), path.capped)
        for path in paths
    ]


def _take(grader: GradientGrader, steps: Sequence[tuple[_Path, float]]) -> None:
    def of_batch(indices: list[int], batch: Batch) -> torch.Tensor:
        paths, places = zip(*(steps[index] for index in indices), strict=True)
        baselines = grader.network.embed(grader.collate([path.baseline for path in paths]).ids)
        return _outputs_and_slopes(grader, batch, baselines, np.array(places, dtype=np.float32))

    rows = grader.map_batches(of_batch, [path.subject.encoded.input for path, _ in steps])
    if not all(np.isfinite(row).all() for row in rows):
        raise GraderError("The method ig gave a score that is not a finite number (NaN or infinity).")
    for (path, place), row in zip(steps, rows, strict=True):
        path.outputs[place], path.slopes[place] = row[0], row[1:][path.subject.encoded.positions]


def _outputs_and_slopes(
    grader: GradientGrader, batch: Batch, baselines: torch.Tensor, places: np.ndarray
) -> torch.Tensor:
    """For each input, its output and then its tokens' slopes."""
    outputs = []

    def forward(embeddings: torch.Tensor) -> torch.Tensor:
        outputs.append(grader.network(batch, embeddings))
        return outputs[-1]

    # Captum takes a single step in the middle of a path, so it is given one of full length around each place.
    direction = grader.network.embed(batch.ids) - baselines
    starts = baselines + to_device(places - 0.5, grader.device)[:, None, None] * direction
    slopes = IntegratedGradients(forward).attribute(starts + direction, starts, n_steps=1).sum(-1)
    return torch.column_stack([*outputs, slopes])
