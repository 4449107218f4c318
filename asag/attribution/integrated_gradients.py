"""Integrated Gradients, with Captum's gradients, spending steps only where the path needs them.

Each step gives the model's output and every token's slope at one place on the path. A spline through the slopes is
integrated, and between two steps the scores must add up to the change in the output. The next steps go where they
miss it by most, so no step is thrown away, and the check needs no pass of its own.
"""

from dataclasses import dataclass

import numpy as np
import torch
from captum.attr import Saliency

from asag.attribution.quadrature import stretch_integrals
from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import baseline_id
from asag.attribution.subjects import Attributions, Subjects
from asag.grader.batching import Batch
from asag.grader.interface import GradientGrader

# Chosen on training answers. The output turns inside the path, so even steps do better than Gauss-Legendre's.
# A longer answer needs more, since its words' errors can cancel where the check does not see them.
_FEWEST_FIRST_STEPS, _MOST_FIRST_STEPS, _TOKENS_FOR_A_STEP = 6, 12, 8
# A miss this small may be the model's own rounding, which no further step can cure.
_ROUNDING = {torch.float32: 1e-4, torch.bfloat16: 5e-3, torch.float16: 1e-3}
# A miss that outlasts so much halving is a jump in the output, which has no slope to find.
_SHORTEST_STRETCH = 1e-5
# A step also lessens the misses beside it, so a stretch gets its own at once only if it misses by this much more.
_CURED_BY_A_NEIGHBOUR = 2
# Of the two signs of error together, the share that the true error was on training answers.
_ERROR_OF_ITS_SIGNS = 0.45


@dataclass
class _Paths:
    """The straight lines from the baseline, at 0, to the answer, at 1, of the answers that are not done.

    `steps` is [paths, steps, 2 + tokens]: a place, the output there, and each token's slope. A path's first `counts`
    have been taken, in order of place, and the rest stand at its end.
    """

    owners: np.ndarray
    counts: np.ndarray
    steps: torch.Tensor


def explain(grader: GradientGrader, subjects: Subjects, settings: ExplainSettings) -> Attributions:
    mask_id, answers = baseline_id(grader, settings), len(subjects)
    assert mask_id is not None
    empty, rounding = subjects.outputs_without_answer(mask_id), _ROUNDING[grader.network.dtype]
    scores, error = torch.zeros_like(subjects.is_token, dtype=torch.float64), torch.zeros_like(empty)
    evaluations, capped = np.zeros(answers, np.int64), np.zeros(answers, bool)

    paths = _Paths(np.arange(answers), np.zeros(answers, np.int64), scores.new_zeros(answers, 0, 2 + scores.shape[1]))
    new = np.minimum(_FEWEST_FIRST_STEPS + subjects.counts("tokens") // _TOKENS_FOR_A_STEP, _MOST_FIRST_STEPS)
    places = subjects.tensor((np.arange(new.max()) + 0.5) / new[:, None])
    # Each round's steps, of all answers, share their batches.
    while len(paths.owners):
        paths = _with_steps(subjects, paths, places, new, mask_id)
        owners, counts = subjects.tensor(np.stack([paths.owners, paths.counts]))
        by_stretch = stretch_integrals(paths.steps[..., 0], paths.steps[..., 2:], counts)
        edges = torch.column_stack([torch.zeros_like(empty[owners]), paths.steps[..., 0], torch.ones_like(counts)])
        outputs = torch.column_stack([empty[owners], paths.steps[..., 1], subjects.outputs[owners]])
        scores[owners], misses = by_stretch.sum(1), by_stretch.sum(2) - outputs.diff()
        error[owners] = _expected_error(edges, paths.steps[..., 2:], scores[owners], misses)
        allowed = settings.tolerance * scores[owners].abs().sum(1)
        places, wanted = _next_places(edges, misses - misses.clamp(-rounding, rounding), allowed)

        needed = wanted.cpu().numpy()
        new = np.minimum(needed, settings.max_steps - paths.counts)
        evaluations[paths.owners], capped[paths.owners] = paths.counts + 2, needed > 0
        left = subjects.tensor(going := np.flatnonzero(new))
        paths = _Paths(paths.owners[going], paths.counts[going], paths.steps[left])
        places, new = places[left], new[going]
    return Attributions(subjects, scores, empty, evaluations, error, capped)


def _next_places(edges: torch.Tensor, misses: torch.Tensor, allowed: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The middles of the stretches, the worst first, and how many of them each path needs: none if it is done.

    It needs all that would keep it far from done even if the worse ones were cured. Taken together, they make few
    rounds, and a GPU idles in the last rounds, where few paths are left.
    """
    # The misses of neighbouring stretches mostly cancel, so they add up as independent errors do.
    goes_on = misses.norm(dim=1).maximum(misses.sum(1).abs()) > allowed
    sizes, order = (misses.abs() * (edges.diff() > _SHORTEST_STRETCH)).sort(dim=1, descending=True, stable=True)
    from_here_on = sizes.square().flip(1).cumsum(1).flip(1).sqrt()
    needed = (from_here_on > _CURED_BY_A_NEIGHBOUR * allowed[:, None]).sum(1).clamp(min=1)
    return ((edges[:, :-1] + edges[:, 1:]) / 2).gather(1, order), needed * goes_on


def _expected_error(
    edges: torch.Tensor, slopes: torch.Tensor, scores: torch.Tensor, misses: torch.Tensor
) -> torch.Tensor:
    """From the misses, and from how far the scores move if each slope simply holds up to halfway to its neighbours."""
    halfway = torch.where(edges[:, 1:] < 1, (edges[:, :-1] + edges[:, 1:]) / 2, 1)
    halfway[:, 0].fill_(0)
    moved = ((halfway.diff()[..., None] * slopes).sum(1) - scores).abs().sum(1)
    return _ERROR_OF_ITS_SIGNS * moved.hypot(misses.norm(dim=1)) / scores.abs().sum(1).clamp(min=1e-12)


def _with_steps(subjects: Subjects, paths: _Paths, places: torch.Tensor, new: np.ndarray, mask_id: int) -> _Paths:
    """Takes each path's first `new` of `places`."""
    rows, numbers = np.nonzero(np.arange(new.max()) < new[:, None])
    row, number = subjects.tensor(np.stack([rows, numbers]))
    found = _outputs_and_slopes(subjects, paths.owners[rows], places[row, number], mask_id)
    added = paths.steps.new_zeros(len(new), new.max(), paths.steps.shape[2])
    added[..., 0].fill_(1)
    added[..., 1] = subjects.outputs[subjects.tensor(paths.owners), None]
    added[row, number] = torch.column_stack([places[row, number], found])
    steps, counts = torch.cat([paths.steps, added], 1), paths.counts + new
    order = steps[..., :1].argsort(dim=1, stable=True)[:, : counts.max()]
    return _Paths(paths.owners, counts, steps.gather(1, order.expand(-1, -1, steps.shape[2])))


def rough_scores(subjects: Subjects, owners: np.ndarray, steps: int, mask_id: int) -> torch.Tensor:
    """The tokens' scores of these answers, from so many even steps and with no check."""
    places = subjects.tensor(np.tile((np.arange(steps) + 0.5) / steps, len(owners)))
    return _outputs_and_slopes(subjects, owners.repeat(steps), places, mask_id)[:, 1:].unflatten(0, (-1, steps)).mean(1)


def _outputs_and_slopes(subjects: Subjects, owners: np.ndarray, places: torch.Tensor, mask_id: int) -> torch.Tensor:
    """For each of `owners`, at its place on its path: the output, and then each token's slope."""
    grader = subjects.grader
    assert isinstance(grader, GradientGrader)
    network, is_token = grader.network, subjects.is_token[subjects.tensor(owners)]
    baseline = network.embed(subjects.tensor(np.array([mask_id])))

    def of_batch(indices: np.ndarray, batch: Batch) -> torch.Tensor:
        chosen, length = subjects.tensor(indices), batch.ids.shape[1]
        answer, outputs = network.embed(batch.ids), []
        to_baseline = (baseline - answer) * subjects.in_batch(is_token[chosen], length)[..., None]

        def forward(place_of_token: torch.Tensor) -> torch.Tensor:
            outputs.append(network(batch, answer + (1 - place_of_token)[..., None] * to_baseline))
            # Summed, since Captum would start the backward pass from each input's output apart.
            return outputs[-1].sum()[None]

        place_of_token = places[chosen, None].to(answer.dtype).repeat(1, length).requires_grad_()
        slopes = Saliency(forward).attribute(place_of_token, abs=False)
        return torch.column_stack([*outputs, subjects.of_answer(slopes)])

    return grader.map_batches(of_batch, subjects.inputs.take(owners)).double()
