"""What an executor runs: stored answers are cut into parcels, which go through text work, the model, and out."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from asag.data.peers import Peers
from asag.draws import digest
from asag.grader.interface import Profile, ScoringGrader
from asag.grader.kinds import find_grader
from asag.grader.settings import GraderSettings
from asag.grader.steps import Step, unchanged
from asag.pipeline.isolation import Attempt, Failures, attempting, isolate
from asag.pipeline.shards import Bundle, Shard, key_of_test_set
from asag.pipeline.tasks import Task
from asag.runs.answers import with_roles
from asag.runs.folder import RunFolder
from asag.tables import ERRORS


class Target(NamedTuple):
    """A run to write to, and its grader. `model` is a name by which a worker finds it."""

    run: RunFolder
    model: str
    settings: GraderSettings
    profile: Profile
    is_remote: bool = False


@dataclass
class Piece:
    """A shard on its way. `covers` names the answers, or the test set, that need no more work once it is written."""

    shard: Shard
    covers: list[str]
    table: pa.Table | None
    failures: Failures = field(default_factory=dict)
    seconds: float = 0.0


class Parcel(NamedTuple):
    bundle: int
    pieces: list[Piece]


@dataclass
class Work:
    """The targets' runs hold the same answers. `gives_up` is that of `isolate`."""

    targets: Sequence[Target]
    tasks: Sequence[Task]
    bundles: dict[int, Bundle]
    gives_up: bool

    @property
    def run(self) -> RunFolder:
        return self.targets[0].run

    @property
    def files(self) -> list[str]:
        return sorted({bundle.file for bundle in self.bundles.values()})

    def cut(self, file: str, answers: pa.Table) -> Iterator[Parcel]:
        """`answers` are those of one stored file."""
        answers = with_roles(answers, self._roles)
        for number, bundle in self.bundles.items():
            if bundle.file == file and len(taken := answers.filter(pc.is_in(answers["answer_id"], bundle.answer_ids))):
                ids = sorted(taken["answer_id"].to_pylist())
                yield Parcel(number, [Piece(shard, ids, taken) for shard in bundle.shards])

    def before_model(self, parcel: Parcel) -> Parcel:
        prepared: dict[int, Piece] = {}
        pieces = []
        with self._attempting(parcel, "before") as attempt:
            for piece in parcel.pieces:
                task, profile = self.tasks[piece.shard.task], self.targets[piece.shard.run].profile
                if piece.shard.task not in prepared:
                    whole = piece if task.per_answer else self._as_test_set(piece)
                    prepared[piece.shard.task] = self._apply("prepare", profile, whole, attempt)
                shared = replace(prepared[piece.shard.task], shard=piece.shard)
                pieces.append(self._apply("encode", profile, shared, attempt))
        return Parcel(parcel.bundle, pieces)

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

    def through_model(self, parcel: Parcel, graders: Sequence[ScoringGrader]) -> Parcel:
        with self._attempting(parcel, "model") as attempt:
            pieces = [self._apply("model", graders[it.shard.run], it, attempt) for it in parcel.pieces]
        return Parcel(parcel.bundle, pieces)

    def after_model(self, parcel: Parcel) -> Parcel:
        """Writes the shards, and returns the parcel without their rows."""
        with self._attempting(parcel, "after") as attempt:
            pieces = [self._apply("finish", self.targets[it.shard.run].profile, it, attempt) for it in parcel.pieces]
        return Parcel(parcel.bundle, list(map(self._write, pieces)))

    @cached_property
    def _roles(self) -> pa.Table:
        return self.run.dataset("roles").to_table()

    @cached_property
    def _peers(self) -> Peers:
        scale = self.targets[0].profile.scale
        return Peers(self.run.dataset("answers"), scale, partial(with_roles, roles=self._roles))

    def _attempting(self, parcel: Parcel, phase: str) -> AbstractContextManager[Attempt]:
        shards = [(self.tasks[piece.shard.task].prefix, piece.shard.run, piece.covers) for piece in parcel.pieces]
        return attempting(self.run, digest(phase, shards))

    def _as_test_set(self, piece: Piece) -> Piece:
        assert piece.table is not None
        (row,) = piece.table.to_pylist()
        return Piece(piece.shard, [key_of_test_set(row)], self._peers.whole_set(row))

    def _apply(self, step_name: str, grader: Profile, piece: Piece, attempt: Attempt) -> Piece:
        task, rows, started = self.tasks[piece.shard.task], piece.table, time.perf_counter()
        step: Step = getattr(task.steps, step_name)
        if step is unchanged or rows is None:
            return piece
        name, gives_up = f"{piece.shard} {step_name}", self.gives_up
        if task.per_answer:
            parts, failures = isolate(lambda part: step(grader, part, self._peers), rows, attempt, name, gives_up)
        else:
            as_one = pa.table({"answer_id": pa.nulls(1, pa.string())})
            parts, failures = isolate(lambda _: step(grader, rows, self._peers), as_one, attempt, name, gives_up)
        table = pa.concat_tables(parts) if parts else None
        return Piece(
            piece.shard, piece.covers, table, piece.failures | failures, piece.seconds + time.perf_counter() - started
        )

    def _write(self, piece: Piece) -> Piece:
        """A shard's name follows from the answers that it was given, so that a retry cannot double a row."""
        task, run = self.tasks[piece.shard.task], self.targets[piece.shard.run].run
        file = f"{digest(piece.covers)}.parquet"
        about = {"stage": task.stage, "name": task.name, "variant": task.variant}
        if piece.failures:
            errors = [
                about | {"seed": task.seed, "answer_id": key, "reason": why} for key, why in piece.failures.items()
            ]
            run.write_table(task.errors_prefix + file, pa.Table.from_pylist(errors, ERRORS))
        else:
            run.remove(task.errors_prefix + file)
        covers = []
        if piece.table is not None:
            covers = [key for key in piece.covers if key not in piece.failures]
            receipt = about | {"rows": len(piece.table), "seconds": piece.seconds, "covers": covers}
            run.write_table(task.prefix + file, piece.table, receipt)
        return replace(piece, table=None, covers=covers)
