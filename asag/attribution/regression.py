"""Shapley values from a few pairs of coalitions, by Gaussian process regression, for many answers at once."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from asag.attribution.coalitions import Design
from asag.grader.hardware import to_device

# Beside a control's variance, that of the players' own effects and that of their joint ones. Each answer weighs these
# by how well they fit it. The first two give exact values where the control is exact, or words act alone or in twos.
_SHARES = ((1e-7, 1e-7), (1, 1e-7), (1, 0.003), (1, 0.01), (1, 0.03), (1, 0.1), (1, 0.3))
_NUMBERS_AT_ONCE = 2**23


def stacked(arrays: Sequence[np.ndarray], places: np.ndarray, device: torch.device) -> torch.Tensor:
    """The matrix at each of `places`, all padded with zeros to one shape."""
    used, places = np.unique(places, return_inverse=True)
    stack = np.zeros((len(used), *np.max([arrays[it].shape for it in used], axis=0)), arrays[0].dtype)
    for padded, it in zip(stack, used, strict=True):
        padded[: len(arrays[it]), : arrays[it].shape[1]] = arrays[it]
    return to_device(stack, device)[to_device(places, device)]


def fit_values(
    designs: Sequence[Design], places: np.ndarray, pairs: np.ndarray, gaps: torch.Tensor, control: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each player's value and its variance. An answer has the first `pairs` of the design at its place.

    `gaps` is [answers, pairs]: half of what a coalition is worth more than its complement. `control` is
    [answers, players]: a rough guess at the values, in any unit, or zeros.
    """
    size = max(1, _NUMBERS_AT_ONCE // (gaps.shape[1] * (gaps.shape[1] + control.shape[1])))
    parts = (slice(start, start + size) for start in range(0, len(places), size))
    values, variances = zip(*(_fit(designs, places[it], pairs[it], gaps[it], control[it]) for it in parts), strict=True)
    return torch.cat(values), torch.cat(variances)


def _fit(
    designs: Sequence[Design], places: np.ndarray, pairs: np.ndarray, gaps: torch.Tensor, control: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    device, width = gaps.device, control.shape[1]
    signs, among, with_values = (stacked(field, places, device) for field in list(zip(*designs, strict=True))[:3])
    facts = np.array([(it.of_a_value, not it.is_exact) for it in designs])[places]
    of_a_value, is_sampled, counts = to_device(np.column_stack([facts, pairs]), device)[..., None].unbind(1)
    is_player, is_asked = signs[:, 0] != 0, torch.arange(signs.shape[1], device=device) < counts
    gaps, control = gaps[:, : signs.shape[1]] * is_asked, control[:, : signs.shape[2]] * is_player
    signs, with_values = signs * is_asked[..., None], with_values * is_asked[..., None]
    among = among * is_asked[:, None] * is_asked[..., None]

    # A word that the control finds strong may also differ from the control by more.
    control = control / control.norm(dim=1, keepdim=True).clamp(min=1e-12) * is_sampled
    spread = (control.abs() + 0.5 / is_player.sum(1, keepdim=True).double().sqrt()).square() * is_player
    spread = spread / spread.sum(1, keepdim=True) * is_sampled
    controlled, own = signs @ control[..., None], signs * spread[:, None]
    by_control, by_own, unasked = controlled @ controlled.mT, own @ signs.mT, (~is_asked).double().diag_embed()

    fits = []
    for own_share, joint_share in _SHARES:
        lower, _ = torch.linalg.cholesky_ex(by_control + own_share * by_own + joint_share * among + unasked)
        with_own = 2 * (controlled * control[:, None] + own_share * own)
        sides = torch.cat([gaps[..., None], with_own + joint_share * with_values], 2)
        surprises, told = torch.linalg.solve_triangular(lower, sides, upper=False).tensor_split([1], dim=2)
        scale = (surprises.square().sum(1) / counts).clamp(min=1e-30)
        untold = 4 * (control.square() + own_share * spread) + joint_share * of_a_value - told.square().sum(1)
        likelihood = -counts * scale.log() / 2 - lower.diagonal(dim1=1, dim2=2).log().sum(1, keepdim=True)
        fits.append(((surprises * told).sum(1), scale * untold.clamp(min=0), likelihood))
    means, variances, likelihoods = map(torch.stack, zip(*fits, strict=True))
    weights = likelihoods.softmax(0)
    values = (weights * means).sum(0)
    variance = (weights * (variances + (means - values).square())).sum(0) * is_player * is_sampled
    padding = (0, width - values.shape[1])
    return torch.nn.functional.pad(values, padding), torch.nn.functional.pad(variance, padding)


def expected_error(values: torch.Tensor, variances: torch.Tensor) -> torch.Tensor:
    """The sum of the values' expected misses, as a share of the sum of their sizes."""
    misses = (2 / math.pi * variances).sqrt()
    return misses.sum(1) / values.hypot(misses).sum(1).clamp(min=1e-12)
