"""The two ways to run a job's steps, which give the same rows: in this process, and on Ray."""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from typing import Protocol

from asag.engine.cluster.capacity import while_it_fits
from asag.engine.cluster.failures import is_lost_worker
from asag.engine.cluster.session import joins_cluster, ray_session
from asag.errors import InputError
from asag.grader.interface import ScoringGrader
from asag.grader.settings import Precision
from asag.pipeline.work import Parcel, Work
from asag.progress import Progress
from asag.recipe import ClusterSettings, Recipe
from asag.runs.folder import RunFolder

# Some minutes of a small model on a laptop. Starting Ray and its workers would add a tenth to that.
_PASSES_THAT_PAY_FOR_RAY = 20_000
_FRUITLESS_POOLS = 2


class Executor(Protocol):
    def precision(self, run: RunFolder, recipe: Recipe, model_type: str | None) -> Precision:
        """Checks that the job can run here, and gives the precision that suits the hardware and the model."""

    def execute(self, work: Work) -> Generator[Parcel, None, None]:
        """Yields each parcel once its shards are written."""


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

    def precision(self, run: RunFolder, recipe: Recipe, model_type: str | None) -> Precision:
        if model_type is None:
            return recipe.precision
        import torch

        from asag.grader import hardware

        device = torch.device(self._device) if self._device else hardware.best_device()
        if self._cluster.device == "gpu" and device.type != "cuda":
            raise InputError("cluster.device is gpu, and this machine has 0 GPU that torch can use.")
        return hardware.resolve_precision(recipe.precision, device, model_type)

    def execute(self, work: Work) -> Generator[Parcel, None, None]:
        graders = work.load_graders(self._device, self._cluster.cpus_per_actor)
        for grader in graders:
            self._on_load(grader)
        for file in work.files:
            for parcel in work.cut(file, work.run.read_table(file)):
                yield work.after_model(work.through_model(work.before_model(parcel), graders))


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

    def watched(self, workers: int = 1, whole_gpus: bool = False) -> AbstractContextManager[None]:
        from asag.engine.cluster.placement import place

        fit = partial(place, self.cluster, workers, workers, whole_gpus)
        return while_it_fits(fit) if self.on_cluster else nullcontext()

    def execute(self, work: Work) -> Generator[Parcel, None, None]:
        """Ray restarts a lost worker, but can spend every retry on a node that it does not yet know to be dead.

        Then a new pool, sized for the nodes that are left, takes the shards that are left.
        """
        from asag.engine.cluster.placement import live_node_ids
        from asag.engine.stream import stream

        left, fruitless, cluster = dict(work.bundles), 0, self.cluster
        if any(target.is_remote for target in work.targets):
            cluster = cluster.model_copy(update={"device": "cpu", "max_actors": 1, "cpus_per_actor": 1})
        with self.watched():
            while left:
                before, nodes = len(left), live_node_ids()
                try:
                    for parcel in stream(replace(work, bundles=dict(left)), len(left), cluster):
                        left.pop(parcel.bundle, None)
                        yield parcel
                    return
                except Exception as error:
                    # A lost node is no sign that the work itself kills workers.
                    fruitless = fruitless + 1 if len(left) == before and nodes <= live_node_ids() else 0
                    if not is_lost_worker(error) or fruitless == _FRUITLESS_POOLS:
                        raise
                    self._progress.say("Workers were lost. A new pool takes the shards that are left.")
