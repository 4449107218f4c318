"""Asking a worker, before any work, what only a worker can know."""

from dataclasses import replace

import ray
import torch
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from asag.engine.cluster.placement import Placement, live_nodes, place
from asag.engine.health import run_on_workers, watched
from asag.errors import InputError
from asag.grader.hardware import best_device, resolve_precision
from asag.grader.settings import Precision
from asag.progress import Progress
from asag.recipe import Recipe
from asag.runs.folder import RunFolder
from asag.runs.manifest import MANIFEST


def probe_worker(
    run: RunFolder, recipe: Recipe, model_type: str | None, on_cluster: bool, progress: Progress
) -> Precision:
    """Checks that every worker reaches the run folder, and returns the precision that suits their hardware."""
    placement = place(recipe.cluster, 1)
    if on_cluster:
        if placement.grows:
            progress.say("Waiting for a worker, which the autoscaler may have to start.")
        smallest = replace(placement, cpus=1)
        ((device, precision),) = run_on_workers(smallest, _look, [(recipe.precision, model_type, placement)])
        with watched(smallest):
            _require_reachable(run)
    else:
        device, precision = _look(recipe.precision, model_type, placement)
    if placement.gpus and device != "cuda":
        progress.say("The workers were given GPUs that their torch cannot use, so they will run on their CPUs.")
    return precision


def _require_reachable(run: RunFolder) -> None:
    nodes = [node for node in live_nodes().values() if node["Resources"].get("CPU")]
    exists = ray.remote(num_cpus=0)(RunFolder.exists)
    # Softly, so that a node which has just been taken away does not fail the job.
    pinned = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in nodes)
    seen = ray.get([exists.options(scheduling_strategy=there).remote(run, MANIFEST) for there in pinned])
    if not all(seen):
        raise InputError(
            f"The worker at {nodes[seen.index(False)]['NodeManagerAddress']} cannot see {run}. "
            "On a cluster, --out must be shared storage, such as s3://..."
        )


def _look(precision: Precision, model_type: str | None, placement: Placement) -> tuple[str, Precision]:
    device = best_device() if placement.gpus else torch.device("cpu")
    return device.type, resolve_precision(precision, device, model_type)
