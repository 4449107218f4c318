"""The two ways to run a job's steps, which give the same rows: in this process, and on Ray."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Protocol

from asag.engine.attempts import attempting
from asag.engine.cluster.session import joins_cluster, ray_session
from asag.errors import InputError
from asag.grader.interface import ScoringGrader
from asag.grader.settings import Precision
from asag.pipeline.isolation import StoredNotes
from asag.pipeline.work import Outcome, Work
from asag.progress import Progress
from asag.recipe import ClusterSettings, Recipe
from asag.runs.folder import RunFolder

# Some minutes of a small model on a laptop. Starting Ray and its workers would add a tenth to that.
_PASSES_THAT_PAY_FOR_RAY = 20_000

OnWritten = Callable[[list[Outcome]], None]


class Executor(Protocol):
    def precision(self, run: RunFolder, recipe: Recipe, model_type: str | None) -> Precision:
        """Checks that the job can run here, and gives the precision that suits the hardware and the model."""

    def gpu_workers(self) -> int:
        """How many can run at once."""

    def execute(self, work: Work, on_written: OnWritten) -> None:
        """`on_written` is told of each bundle once its shards are written."""


def start_executor(
    cluster: ClusterSettings, passes: int, trains: bool, progress: Progress, stack: ExitStack
) -> Executor:
    is_small = not joins_cluster() and passes < _PASSES_THAT_PAY_FOR_RAY
    if not trains and (cluster.executor == "in-process" or (cluster.executor == "auto" and is_small)):
        return InProcess(cluster)
    return OnRay(cluster, progress, stack)


class InProcess:
    def __init__(self, cluster: ClusterSettings, on_load: Callable[[ScoringGrader], None] = lambda _: None) -> None:
        self._cluster, self._on_load = cluster, on_load
        self._device = "cpu" if cluster.device == "cpu" else None
        self._on_gpu = False

    def precision(self, run: RunFolder, recipe: Recipe, model_type: str | None) -> Precision:
        if model_type is None:
            return recipe.precision
        import torch

        from asag.grader import hardware

        device = torch.device(self._device) if self._device else hardware.best_device()
        self._on_gpu = device.type == "cuda"
        if self._cluster.device == "gpu" and not self._on_gpu:
            raise InputError("cluster.device is gpu, and this machine has 0 GPU that torch can use.")
        return hardware.resolve_precision(recipe.precision, device, model_type)

    def gpu_workers(self) -> int:
        return int(self._on_gpu)

    def execute(self, work: Work, on_written: OnWritten) -> None:
        graders = work.load_graders(self._device, self._cluster.cpus_per_actor)
        for grader in graders:
            self._on_load(grader)
        notes = StoredNotes(work.run)
        try:
            for bundle in range(len(work.bundles)):
                with attempting(notes, work.name_of(bundle)) as attempt:
                    block = work.through_model(work.before_model(bundle, attempt), graders, attempt)
                    written = work.after_model(block, attempt)
                on_written(work.outcomes(written))
        finally:
            notes.forget()


class OnRay:
    """Modules that import Ray are imported only once it is set up to start."""

    def __init__(self, cluster: ClusterSettings, progress: Progress, stack: ExitStack) -> None:
        self.on_cluster = joins_cluster()
        self._progress = progress
        progress.say("Joining the Ray cluster." if self.on_cluster else "Starting Ray on this machine.")
        stack.enter_context(ray_session())
        from asag.engine.cluster.placement import place

        # Once chosen, the device stays, or a job that lost its GPUs would go on with CPUs unasked.
        self.cluster = cluster.model_copy(update={"device": "gpu" if place(cluster, 1).gpus else "cpu"})

    def precision(self, run: RunFolder, recipe: Recipe, model_type: str | None) -> Precision:
        from asag.engine.cluster.probe import probe_worker

        return probe_worker(run, recipe, model_type, self.on_cluster, self._progress)

    def require_workers(self, workers: int) -> None:
        from asag.engine.cluster.placement import place

        place(self.cluster, workers, together=workers, whole_gpus=True)

    def gpu_workers(self) -> int:
        from asag.engine.cluster.placement import place

        return place(self.cluster, sys.maxsize).slots if self.cluster.device == "gpu" else 0

    def execute(self, work: Work, on_written: OnWritten) -> None:
        from asag.engine.cluster.placement import within_memory
        from asag.engine.stream import stream

        cluster = within_memory(self.cluster, sum(target.weights for target in work.targets))
        if any(target.is_remote for target in work.targets):
            cluster = cluster.model_copy(update={"device": "cpu", "max_actors": 1, "cpus_per_actor": 1})
        stream(work, range(len(work.bundles)), cluster, lambda block: on_written(work.outcomes(block)))
