"""The actor of the pool: it computes shards, and writes them and their errors to the run folder."""

import time
from collections.abc import Sequence
from functools import cached_property, partial

import pyarrow as pa

from asag.draws import digest
from asag.engine.cluster.placement import Placement
from asag.engine.train.worker import open_grader
from asag.grader import Grader
from asag.grader.settings import GraderSettings
from asag.pipeline.attempts import despite_deaths
from asag.pipeline.isolation import salvage
from asag.pipeline.shards import Shard
from asag.pipeline.tasks import Task
from asag.runs.answers import read_all_answers, read_answers_by_id
from asag.runs.folder import RunFolder
from asag.runs.models import MODEL
from asag.tables import ERRORS, SCHEMAS


class ShardWriter:
    """A shard's name follows from the answers that it was given, so that a retry cannot double a row."""

    def __init__(self, run: RunFolder, tasks: Sequence[Task], settings: GraderSettings, placement: Placement) -> None:
        self.run = run
        self.tasks = tasks
        self._open = partial(open_grader, run, MODEL, settings, placement)

    def __call__(self, shards: pa.Table) -> pa.Table:
        for shard in shards["shard"].to_pylist():
            self._write(Shard(**shard))
        return shards.select(["number"])

    @cached_property
    def _grader(self) -> Grader:
        """Not in the constructor, where Ray would hide the cause of a failure behind the actor's death."""
        grader = self._open()
        grader.network.freeze()
        return grader

    @cached_property
    def _peers(self) -> pa.Table:
        return read_all_answers(self.run)

    def _write(self, shard: Shard) -> None:
        task, file = self.tasks[shard.task], f"{digest(shard.covers)}.parquet"
        answers = read_answers_by_id(self.run, shard.answer_ids)
        compute = partial(task.compute, self._grader, **({"peers": self._peers} if task.reads_peers else {}))
        started = time.perf_counter()
        work = partial(salvage, compute, grader=self._grader, divisible=task.per_answer)
        key = digest(task.folder, task.prefix, file)
        parts, failures = despite_deaths(self.run, key, answers, work) if task.per_answer else work(answers)
        table = pa.concat_tables(parts or [SCHEMAS[task.table].empty_table()])
        about = {"stage": task.stage, "name": task.name, "variant": task.variant}
        receipt = about | {
            "rows": len(table),
            "seconds": time.perf_counter() - started,
            "covers": [key for key in shard.covers if key not in failures] if parts else [],
        }
        if failures:
            errors = [about | {"seed": task.seed, "answer_id": key, "reason": why} for key, why in failures.items()]
            self.run.write_table(task.errors_prefix + file, pa.Table.from_pylist(errors, ERRORS))
        else:
            self.run.remove(task.errors_prefix + file)
        self.run.write_table(f"{task.folder}/{task.prefix}{file}", table, receipt)
