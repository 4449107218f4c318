"""Ray Data streams shards of answers through a pool of actors, each of which loads the model once."""

import logging
import warnings
from collections import Counter
from collections.abc import Sequence

import ray.data

from asag.engine.placement import Placement
from asag.engine.progress import Progress
from asag.engine.run_folder import RunFolder
from asag.engine.shard_writer import ShardWriter
from asag.engine.shards import Shard
from asag.engine.tasks import Task
from asag.grader.settings import GraderSettings

_RETRIES = 5


def compute_shards(
    run: RunFolder,
    tasks: Sequence[Task],
    shards: Sequence[Shard],
    settings: GraderSettings,
    placement: Placement,
    progress: Progress,
) -> None:
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    for stage, total in Counter(tasks[shard.task].stage for shard in shards).items():
        progress.start(stage, total, "shards")
    source = ray.data.from_items(list(map(vars, shards)), override_num_blocks=len(shards))
    # By default, nothing of a worker's error reaches the driver but its text.
    source.context.raise_original_map_exception = True
    # Spot GPUs may stay away for longer than the half hour after which Ray Data gives up.
    source.context.execution_no_progress_timeout_s = -1
    # Neither end of this pipeline is a Ray task, so a pool that holds every CPU starves nothing.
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
        for task in batch["task"]:
            progress.advance(tasks[task].stage)
