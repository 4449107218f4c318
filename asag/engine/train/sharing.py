"""How many trials of a search share a GPU. One trial's small batches leave most of a large GPU idle."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from asag.engine.cluster.placement import Placement, place
from asag.engine.health import run_on_workers
from asag.engine.train.worker import open_grader
from asag.recipe import Recipe
from asag.runs.answers import answers_in_role
from asag.runs.folder import RunFolder
from asag.tables import TRAIN
from asag.training.memory import training_bytes
from asag.training.settings import split_trial

# Processes take turns on a GPU, so more than a few only wait for each other.
_MOST_ON_A_GPU = 8
# Torch's allocator cannot use every gap between its blocks.
_SLACK = 1.2
# What a process takes of a GPU outside that allocator: its context, its kernels and its libraries' workspaces.
_CUDA_OWN_BYTES = 2**30
# Ray counts a resource in ten-thousandths.
_PARTS = 10_000


def place_trials(run: RunFolder, base: str, recipe: Recipe, trials: Sequence[dict[str, Any]]) -> Placement:
    """`trials` holds the values of each. They share no more than it takes to run them all at once."""
    workers, cluster = recipe.train.workers, recipe.cluster
    alone = place(cluster, len(trials) * workers, together=workers, whole_gpus=True)
    # NCCL refuses two workers of a group on one GPU.
    if workers > 1 or not alone.gpus:
        return alone

    def shared_by(count: int) -> Placement:
        return place(cluster.model_copy(update={"gpus_per_actor": _PARTS // count / _PARTS}), len(trials))

    if shared_by(_MOST_ON_A_GPU).slots == alone.slots:
        return alone
    fitting = min(_ask_a_worker(run, base, max(trials, key=_size), alone), _MOST_ON_A_GPU)
    return max(map(shared_by, range(1, fitting + 1)), key=lambda placement: placement.slots)


def _size(values: dict[str, Any]) -> float:
    grader, settings = split_trial(values)
    return settings.batch_size * (grader.max_tokens or 1) * (3 if settings.rationale_weight else 1)


def _ask_a_worker(run: RunFolder, base: str, values: dict[str, Any], alone: Placement) -> int:
    (fitting,) = run_on_workers(alone, trials_that_fit, [(run, base, values, alone)])
    return fitting


def trials_that_fit(run: RunFolder, base: str, values: dict[str, Any], alone: Placement) -> int:
    """On this worker's GPU. At least one, which halves its passes if it must."""
    grader_settings, settings = split_trial(values)
    grader = open_grader(run, base, grader_settings, alone)
    if grader.device.type != "cuda":
        return 1
    needed = _SLACK * training_bytes(grader, answers_in_role(run, TRAIN).to_pylist(), settings) + _CUDA_OWN_BYTES
    free, _ = torch.cuda.mem_get_info(grader.device)
    return max(1, math.floor(free / needed))
