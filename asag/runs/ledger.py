"""The ledger: all that people have done to each answer. Rows are only ever added, and no stage removes them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import uuid4

import pyarrow as pa

from asag.runs.folder import RunFolder
from asag.runs.lock import ledger_locked
from asag.tables import LEDGER, Row

MARK, COMMENT, EXCUSE, WITHDRAW = "mark", "comment", "excuse", "withdraw"
UNDO, SHOWN, RELEASE, REGRADE, GUESS = "undo", "shown", "release", "regrade", "guess"
ALONE, BULK, AFTER_GUESS = "alone", "bulk", "after-guess"
RUBRIC, SECOND = "rubric", "second"
PAGE = "page"


@dataclass(frozen=True)
class Change:
    """What a person does to one answer. docs/reference/run-folder.md says what each field means."""

    key: str
    kind: str = MARK
    label: str | None = None
    score: float | None = None
    comment: str | None = None
    seen: str | None = None
    id: str = field(default_factory=lambda: uuid4().hex)
    shared: bool = False
    shares_comment: bool = False
    basis: str = AFTER_GUESS
    criteria: list[Row] | None = None


@dataclass(frozen=True)
class Entry(Change):
    """A row of the ledger. Those of one action have the same `batch`."""

    batch: int = 0
    answer_id: str | None = None
    max_score: float = 1.0
    question_key: str | None = None
    marker: str | None = None
    source: str | None = None
    marked_at: datetime | None = field(default_factory=lambda: datetime.now(UTC))
    conflict: bool = False
    settles: bool = False
    undoes: int | None = None
    graded_by: str | None = None
    question_id: str | None = None

    @property
    def verdicts(self) -> dict[str, bool]:
        return {it["text"]: it["met"] for it in self.criteria or ()}

    def __str__(self) -> str:
        said = (self.label or self.kind, None if self.score is None else f"{self.score:g}", self.comment)
        return f"{self.marker or self.source}: {', '.join(filter(None, said))}"


def entries_in(table: pa.Table) -> list[Entry]:
    return [Entry(**row) for row in table.sort_by("batch").to_pylist()]


def ledger_table(entries: Sequence[Entry]) -> pa.Table:
    return pa.Table.from_pylist(list(map(vars, entries)), LEDGER)


def shard_name(batch: int) -> str:
    return f"ledger/part-{batch:07d}.parquet"


class Ledger:
    """Several processes may share it, by turns. A shard is named after its batch, so one look finds what is new."""

    def __init__(self, run: RunFolder) -> None:
        self._run, self._has_turn = run, False

    @contextmanager
    def turn(self) -> Iterator[None]:
        had_turn = self._has_turn
        with nullcontext() if had_turn else ledger_locked(self._run):
            self._has_turn = True
            try:
                yield
            finally:
                self._has_turn = had_turn

    def since(self, batch: int) -> list[Entry]:
        found = []
        while self._run.exists(shard_name(batch)):
            found += entries_in(self._run.read_table(shard_name(batch)))
            batch += 1
        return found

    def append(self, entries: Sequence[Entry]) -> None:
        assert self._has_turn
        self._run.write_table(shard_name(entries[-1].batch), ledger_table(entries))
