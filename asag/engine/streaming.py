"""Ray Data streams shards of answers through a pool of actors, each of which loads the model once."""

import logging
import time
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property

import pyarrow as pa
import ray.data

from asag.draws import digest
from asag.engine.answers_store import read_all_answers, read_answers_by_id
from asag.engine.model_store import MODEL
from asag.engine.placement import Placement
from asag.engine.progress import Progress
from asag.engine.run_folder import PARTITION_COLUMNS, RunFolder
from asag.engine.tasks import Shard, Task
from asag.engine.worker import open_grader
from asag.grader.settings import GraderSettings

_RETRIES = 5


class ShardWriter:
    """Writes each shard itself, under a name that its content decides, so that a retry cannot double a row."""

    def __init__(self, run: RunFolder, tasks: Sequence[Task], settings: GraderSettings, placement: Placement) -> None:
        self.run = run
        self.tasks = tasks
        self.grader = open_grader(run, MODEL, settings, placement)
        self.grader.network.freeze()

    def __call__(self, shards: pa.Table) -> pa.Table:
        for shard in shards.to_pylist():
            self._write(Shard(**shard))
        return shards.select(["task"])

    @cached_property
    def _peers(self) -> pa.Table:
        return read_all_answers(self.run)

    def _write(self, shard: Shard) -> None:
        task = self.tasks[shard.task]
        answers = read_answers_by_id(self.run, shard.answer_ids)
        started = time.perf_counter()
        table = task.compute(self.grader, answers, **({"peers": self._peers} if task.reads_peers else {}))
        receipt = {
            "stage": task.stage,
            "name": task.name,
            "variant": task.variant,
            "rows": len(table),
            "seconds": time.perf_counter() - started,
            "covers": shard.covers,
        }
        if task.table in PARTITION_COLUMNS:
            table = table.drop_columns(PARTITION_COLUMNS[task.table])
        self.run.write_table(f"{task.folder}/{task.prefix}{digest(shard.covers)}.parquet", table, receipt)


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
    # Neither end of this pipeline is a Ray task, so a pool that holds every CPU starves nothing.
    with warnings.catch_warnings():
        # Ray 2.61 has no other way to set max_task_retries.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        written = ray.data.from_items([asdict(shard) for shard in shards], override_num_blocks=len(shards)).map_batches(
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
