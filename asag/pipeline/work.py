"""What an executor runs: each bundle of stored answers goes through text work, the model, and out to its shards."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import pyarrow as pa

from asag.data.peers import Peers
from asag.draws import digest
from asag.engine.attempts import Attempt
from asag.grader.interface import Profile, ScoringGrader
from asag.grader.kinds import find_grader
from asag.grader.settings import GraderSettings
from asag.grader.steps import Step, unchanged
from asag.pipeline.isolation import Failures, isolate
from asag.pipeline.nesting import nested, unnested
from asag.pipeline.shards import Bundle, Shard, key_of_test_set
from asag.pipeline.tasks import Task
from asag.runs.answers import with_roles
from asag.runs.folder import RunFolder
from asag.tables import ERRORS

_NOTES = pa.schema({"seconds": pa.float64(), "failed": pa.list_(pa.string()), "reasons": pa.list_(pa.string())})


class Target(NamedTuple):
    """A run to write to, and its grader, with so many `weights`. `model` is a name by which a worker finds it."""

    run: RunFolder
    model: str
    settings: GraderSettings
    profile: Profile
    is_remote: bool = False
    weights: int = 0


class Outcome(NamedTuple):
    """Of a shard that has been written. `cause` is that of its first failure."""

    shard: Shard
    worked: bool
    failed: int
    cause: str


@dataclass
class _Piece:
    """A shard on its way. It has no table once all its answers have failed."""

    shard: Shard
    table: pa.Table | None
    failures: Failures = field(default_factory=dict)
    seconds: float = 0.0


@dataclass
class Work:
    """The targets' runs hold the same answers. `gives_up` is that of `isolate`.

    A block holds a bundle between steps: the rows of each of its shards, and the `keys` of its answers.
    """

    targets: Sequence[Target]
    tasks: Sequence[Task]
    bundles: Sequence[Bundle]
    gives_up: bool

    @property
    def run(self) -> RunFolder:
        return self.targets[0].run

    def name_of(self, bundle: int) -> str:
        """The same in a later job that has the same work left."""
        it = self.bundles[bundle]
        return digest(it.file, it.rows.tolist(), [(self.tasks[shard.task].prefix, shard.run) for shard in it.shards])

    def before_model(self, bundle: int, attempt: Attempt) -> pa.Table:
        answers = with_roles(self._read(self.bundles[bundle].file).take(self.bundles[bundle].rows), self._roles)
        prepared: dict[int, _Piece] = {}
        pieces = []
        for shard in self.bundles[bundle].shards:
            profile = self.targets[shard.run].profile
            if shard.task not in prepared:
                given = answers if self.tasks[shard.task].per_answer else self._peers.whole_set(*answers.to_pylist())
                prepared[shard.task] = self._apply("prepare", profile, _Piece(shard, given), attempt)
            pieces.append(self._apply("encode", profile, replace(prepared[shard.task], shard=shard), attempt))
        return _block(bundle, answers.select(["answer_id", "corpus", "split"]), pieces)

    def load_graders(self, device: str | None, threads: int | None) -> list[ScoringGrader]:
        sources = [find_grader(target.model, target.settings) for target in self.targets]
        # A grader that needs no torch should not wait for it.
        if "torch" in sys.modules:
            from asag.grader import hardware

            hardware.keep_freed_memory()
            if threads:
                sys.modules["torch"].set_num_threads(threads)
        graders = [source.load(target.settings, device) for source, target in zip(sources, self.targets, strict=True)]
        for grader, target in zip(graders, self.targets, strict=True):
            grader.work_for(target.run)
        return graders

    def through_model(self, block: pa.Table, graders: Sequence[ScoringGrader], attempt: Attempt) -> pa.Table:
        bundle, keys, pieces = self._opened(block)
        return _block(bundle, keys, [self._apply("model", graders[it.shard.run], it, attempt) for it in pieces])

    def after_model(self, block: pa.Table, attempt: Attempt) -> pa.Table:
        """Writes the shards. `outcomes` reads what this returns."""
        bundle, keys, pieces = self._opened(block)
        finished = [self._apply("finish", self.targets[it.shard.run].profile, it, attempt) for it in pieces]
        ids = sorted(keys["answer_id"].to_pylist())
        written = [
            self._write(it, ids if self.tasks[it.shard.task].per_answer else [key_of_test_set(*keys.to_pylist())])
            for it in finished
        ]
        return pa.table({"bundle": [bundle], "written": [written]})

    def outcomes(self, block: pa.Table) -> list[Outcome]:
        (row,) = block.to_pylist()
        shards = self.bundles[row["bundle"]].shards
        return [Outcome(shard, **written) for shard, written in zip(shards, row["written"], strict=True)]

    @cached_property
    def _read(self) -> Callable[[str], pa.Table]:
        """A worker's next bundle is most often of the same file."""
        return lru_cache(maxsize=1)(self.run.read_table)

    @cached_property
    def _roles(self) -> pa.Table:
        return self.run.dataset("roles").to_table()

    @cached_property
    def _peers(self) -> Peers:
        scale = self.targets[0].profile.scale
        return Peers(self.run.dataset("answers"), scale, partial(with_roles, roles=self._roles))

    def _opened(self, block: pa.Table) -> tuple[int, pa.Table, list[_Piece]]:
        (row,) = unnested(block)
        pieces = [
            _Piece(shard, row.get(str(shard)), dict(zip(it["failed"], it["reasons"], strict=True)), it["seconds"])
            for shard, it in zip(self.bundles[row["bundle"]].shards, row["notes"].to_pylist(), strict=True)
        ]
        return row["bundle"], row["keys"], pieces

    def _apply(self, step_name: str, grader: Profile, piece: _Piece, attempt: Attempt) -> _Piece:
        task, rows, started = self.tasks[piece.shard.task], piece.table, time.perf_counter()
        step: Step = getattr(task.steps, step_name)
        if step is unchanged or rows is None:
            return piece
        name, gives_up, peers = f"{piece.shard} {step_name}", self.gives_up, self._peers
        if task.per_answer:
            parts, failures = isolate(lambda part: step(grader, part, peers), rows, attempt, name, gives_up)
        else:
            as_one = pa.table({"answer_id": pa.nulls(1, pa.string())})
            parts, failures = isolate(lambda _: step(grader, rows, peers), as_one, attempt, name, gives_up)
        table = pa.concat_tables(parts) if parts else None
        return _Piece(piece.shard, table, piece.failures | failures, piece.seconds + time.perf_counter() - started)

    def _write(self, piece: _Piece, given: list[str]) -> dict[str, object]:
        """A shard's name follows from the answers or the test set that it was given, so a retry cannot double a row."""
        task, run = self.tasks[piece.shard.task], self.targets[piece.shard.run].run
        file = f"{digest(given)}.parquet"
        about = {"stage": task.stage, "name": task.name, "variant": task.variant}
        if piece.failures:
            errors = [
                about | {"seed": task.seed, "answer_id": key, "reason": why} for key, why in piece.failures.items()
            ]
            run.write_table(task.errors_prefix + file, pa.Table.from_pylist(errors, ERRORS))
        else:
            run.remove(task.errors_prefix + file)
        covers = []
        if (table := piece.table) is not None:
            covers = [key for key in given if key not in piece.failures]
            receipt = {"algorithm": task.algorithm, "rows": len(table), "seconds": piece.seconds, "covers": covers}
            run.write_table(task.prefix + file, task.under_its_variant(table), about | receipt)
        return {"worked": bool(covers), "failed": len(piece.failures), "cause": next(iter(piece.failures.values()), "")}


def _block(bundle: int, keys: pa.Table, pieces: list[_Piece]) -> pa.Table:
    notes = [{"seconds": it.seconds, "failed": [*it.failures], "reasons": [*it.failures.values()]} for it in pieces]
    rows = {str(it.shard): it.table for it in pieces if it.table is not None}
    return nested(rows | {"keys": keys, "notes": pa.Table.from_pylist(notes, _NOTES)}, bundle=bundle)
