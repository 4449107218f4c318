"""Asking a worker, before any work, what only a worker can know."""

import ray

from asag.engine.manifest import MANIFEST
from asag.engine.placement import Placement, place
from asag.engine.progress import Progress
from asag.engine.run_folder import RunFolder
from asag.engine.worker import worker_device
from asag.errors import InputError
from asag.grader.hardware import resolve_precision
from asag.grader.settings import Precision
from asag.recipe import Recipe


def probe_worker(run: RunFolder, recipe: Recipe, on_cluster: bool, progress: Progress) -> Precision:
    """Checks that a worker reaches the run folder, and returns the precision that suits its hardware."""
    placement = place(recipe.cluster, 1)
    question = (run, recipe.precision, placement)
    if on_cluster:
        reachable, device, precision = ray.get(ray.remote(num_cpus=1, num_gpus=placement.gpus)(_look).remote(*question))
    else:
        reachable, device, precision = _look(*question)
    if not reachable:
        raise InputError(f"A worker cannot see {run}. On a cluster, --out must be shared storage, such as s3://...")
    if placement.gpus and device != "cuda":
        progress.say("The workers were given GPUs that their torch cannot use, so they will run on their CPUs.")
    return precision


def _look(run: RunFolder, precision: Precision, placement: Placement) -> tuple[bool, str, Precision]:
    device = worker_device(placement)
    return run.exists(MANIFEST), device.type, resolve_precision(precision, device)
