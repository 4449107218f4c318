"""Ray Data streams shards of answers through a pool of actors, each of which loads the model once."""

import logging
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence

import ray.data

from asag.engine.cluster.failures import is_lost_worker
from asag.engine.cluster.placement import Placement, place
from asag.grader.settings import GraderSettings
from asag.pipeline.attempts import ATTEMPTS
from asag.pipeline.shards import Shard
from asag.pipeline.tasks import Task
from asag.pipeline.work import ShardWriter
from asag.progress import Progress
from asag.recipe import ClusterSettings
from asag.runs.folder import RunFolder

_RETRIES = 5
_FRUITLESS_POOLS = 2


def compute_shards(
    run: RunFolder,
    tasks: Sequence[Task],
    shards: Sequence[Shard],
    settings: GraderSettings,
    cluster: ClusterSettings,
    progress: Progress,
) -> None:
    """Ray restarts a lost actor, but can spend every retry on a node that it does not yet know to be dead.

    Then a new pool, sized for the nodes that are left, takes the shards that are left.
    """
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    for stage, total in Counter(tasks[shard.task].stage for shard in shards).items():
        progress.start(stage, total, "shards")
    run.remove(ATTEMPTS)
    left, fruitless = dict(enumerate(shards)), 0
    while left:
        before = len(left)
        try:
            for number in _through_a_pool(run, tasks, left, settings, place(cluster, len(left))):
                progress.advance(tasks[left.pop(number).task].stage)
        except Exception as error:
            fruitless = fruitless + 1 if len(left) == before else 0
            if not is_lost_worker(error) or fruitless == _FRUITLESS_POOLS:
                raise
            progress.say(f"Workers were lost. A new pool takes the {len(left)} shards that are left.")
    run.remove(ATTEMPTS)


def _through_a_pool(
    run: RunFolder, tasks: Sequence[Task], shards: dict[int, Shard], settings: GraderSettings, placement: Placement
) -> Iterator[int]:
    """Yields each shard's number once it is written."""
    # Neither end of this pipeline is a Ray task, so a pool that holds every CPU starves nothing.
    items = [{"number": number, "shard": vars(shard)} for number, shard in shards.items()]
    source = ray.data.from_items(items, override_num_blocks=len(items))
    # By default, nothing of a worker's error reaches the driver but its text.
    source.context.raise_original_map_exception = True
    # Spot GPUs may stay away for longer than the half hour after which Ray Data gives up.
    source.context.execution_no_progress_timeout_s = -1
    with warnings.catch_warnings():
        # Ray 2.61 has no other way to set max_task_retries.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        written = source.map_batches(
            ShardWriter,
            fn_constructor_args=(run, tasks, settings, placement),
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(
                min_size=1 if placement.grows else placement.slots,
                max_size=placement.slots,
                max_tasks_in_flight_per_actor=2,
            ),
            num_cpus=placement.cpus,
            num_gpus=placement.gpus,
            # Ray Data's default is to retry for ever a shard that kills its actor, as running out of memory does.
            max_task_retries=_RETRIES,
        )
    for batch in written.iter_batches(batch_size=None, batch_format="numpy", prefetch_batches=0):
        yield from batch["number"].tolist()
