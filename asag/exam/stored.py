"""A marking in a run folder. Each mark and each draw is written before anyone sees what follows from it."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from asag.data.records import counted
from asag.data.rubrics import Criteria, maximum_of
from asag.errors import InputError
from asag.exam.book import MARKING_FILE, Book
from asag.exam.exam import Exam
from asag.exam.grades import Grade
from asag.exam.learning.criteria import rubric_items
from asag.exam.loop import Marking
from asag.exam.reader import RunReader
from asag.exam.settings import Aim
from asag.metrics.marking import marking
from asag.progress import Progress
from asag.runs.database import connect, store_final_grades, upgrade
from asag.runs.final_grades import final_grades, write_final_grades
from asag.runs.folder import RunFolder
from asag.runs.ledger import BULK, PAGE, RUBRIC, Entry
from asag.runs.manifest import FORMAT_VERSION, graded_manifest
from asag.tables import AUDIT, MARKING, Row


@contextmanager
def open_book(run: RunFolder) -> Iterator[Book]:
    """Holds the ledger's turn. An older run's learner is not woken, so that it shows what it showed."""
    manifest = graded_manifest(run)
    with connect(run.datasets()) as database:
        is_current = marking(database)["outdated"].to_pylist() == [False]
    with ExitStack() as stack:
        try:
            if is_current and manifest.format_version == FORMAT_VERSION:
                # States that were deleted are computed again. What the page has left unread stays so.
                patience = 0 if run.files("states") or manifest.is_grading else math.inf
                with Progress() as progress:
                    book: Book = StoredMarking(run, {}, progress, with_reasons=True, patience=patience)
            else:
                book = Book(run)
            stack.enter_context(book.turn())
            if not run.files("final_grades"):
                store_final_grades(run)
        except OSError:
            # Storage that is read-only has no writer to wait for.
            book = Book(run)
        yield book


class StoredMarking(Book):
    """`aim` has those of the aim's values that are to change. Only the holder of the run's lock may ask for answers.

    It waits `patience` seconds for the grader. What is unread by then needs a person, unless it is `reading_on`.
    """

    def __init__(
        self,
        run: RunFolder,
        aim: Mapping[str, Any],
        progress: Progress,
        with_reasons: bool = False,
        free_order: bool = False,
        patience: float = math.inf,
    ) -> None:
        super().__init__(run)
        before: Row = next(iter(run.dataset("marking").to_table(columns=list(Aim.model_fields)).to_pylist()), {})
        self._aim, self.reader = Aim.checked(before | dict(aim)), RunReader(run, progress)
        self._with_reasons, self._free_order = with_reasons, free_order
        self._rubric_patience, self._go_on = math.inf, lambda: None
        self._asked: dict[str, list[str]] = defaultdict(list)
        self.at: dict[str, str] = {}
        self._open(patience)
        with self._ledger.turn():
            upgrade(run, self.manifest)
            self._learn(self._ledger.since(self.standings.next_batch))
            self._read_audit()
            if not self.manifest.marked:
                self.manifest.marked = True
                self.manifest.save(run)
            self.save(with_reasons)
            self._commit(self.standings.retiring_rubrics())

    def _open(self, seconds: float) -> None:
        answers, earlier = (self.run.dataset(name).to_table() for name in ("answers", "earlier_marks"))
        self.exam = exam = Exam(answers, self.scale, earlier, self.standings.answers.values())
        self.reader.prepare([*exam.rows, *rubric_items(exam.rows[: len(exam.group_of)])], seconds)
        self._go_on()
        self._learn_from_reader()

    def _learn_from_reader(self) -> None:
        self._known = self.reader.read_so_far
        self.marking = Marking(self.exam, self.reader, self._aim, standings=self.standings, free_order=self._free_order)

    @contextmanager
    def reading_on(self, patience: float, then: Callable[[], object]) -> Iterator[None]:
        """The grader reads beside the person, who waits only `patience` seconds for a new rubric.

        `then` is called whenever the grader has nothing left, and must not block.
        """
        self._rubric_patience, self._go_on = patience, partial(self.reader.go_on, then)
        try:
            self._go_on()
            yield
        finally:
            self._go_on = lambda: None
            self.reader.stop()

    @property
    def texts_to_go(self) -> int:
        """Those that wait for the grader, or once none does, those that the learner has yet to take in."""
        return len(self.reader.waiting) or self.reader.read_so_far - self._known

    def catch_up(self, fully: bool = False) -> None:
        """The learner must start afresh to take in what has been read, so it does only each time that has doubled."""
        is_all = fully or not self.reader.waiting
        if self.reader.read_so_far > (self._known if is_all else 2 * self._known):
            with self.turn():
                self._learn_from_reader()
                self._read_audit()
                self.save(self._with_reasons)

    def set_rubric(self, question: str, criteria: Criteria, cap: float | None, marker: str, id: str) -> None:
        """The reading against it starts first, so that a grader which fails leaves the run as it was."""
        rows = [row for row in self.exam.rows if row["question_id"] == question and row["key"]]
        maximum = maximum_of(criteria, cap) if criteria else cap or rows[0]["max_points"]
        try:
            self.reader.prepare(rubric_items([row | {"criteria": criteria} for row in rows]), self._rubric_patience)
            with self.turn():
                entry = Entry("", RUBRIC, id=id, batch=self.standings.next_batch, marker=marker, source=PAGE)
                entry = replace(entry, question_id=question, criteria=list(criteria), max_score=maximum)
                self._commit([replace(entry, seen=rows[0]["given_rubric"])])
        finally:
            self._go_on()

    def regrade_preview(self) -> tuple[list[Row], str]:
        """A regrade pins guesses that nobody reviews, so none may be of a text that is unread."""
        if unread := len(self.reader.waiting):
            raise InputError(
                f"The grader has yet to read {counted(unread, 'text')}, which it does while `asag mark` runs. "
                "Regrade after that."
            )
        self.catch_up(fully=True)
        return super().regrade_preview()

    def current(self, window: str, among: Collection[str] = ()) -> Row | None:
        """The answer that is to be marked there, `among` these questions if any. It stays until someone marks it."""
        with self.turn():
            asked = self._asked[window]
            asked[:] = [key for key in asked if not among or self.standings.answers[key]["question_id"] in among]
            if not asked:
                draws, taken = self.marking.audit.draws, self.asked_groups
                group = self.marking.choose(taken, self.at.get(window), among)
                if self.marking.audit.draws > draws:
                    self._write_audit()
                    self._save_progress()
                if group is None and taken and not (among or self.marking.proof.is_finished):
                    # All that is left is with other people, who may have gone.
                    group = min(taken)
                # A blank is in no group, but may have had another's mark.
                flagged = set() if among else self.standings.having["flagged"]
                if not (keys := flagged if group is None else {self.marking.coverage.to_ask(group)["key"]}):
                    return None
                asked.append(min(keys))
            answer = self.standings.answers[asked[-1]]
            self.at[window] = answer["question_id"]
            return answer

    @property
    def asked_groups(self) -> set[int]:
        group_of = self.exam.group_of_key
        return {group_of[key] for keys in self._asked.values() for key in keys if key in group_of}

    @property
    def kept_blind(self) -> set[int]:
        """The proof may need a blind mark of these groups, so no guess of them is shown."""
        return self.asked_groups | set(self.marking.proof.outstanding.tolist())

    def undo(self, marker: str, id: str, window: str | None = None) -> list[Entry]:
        """Takes back this person's last action and gives its entries. An answer that had been asked is asked again."""
        with self.turn():
            undo, undone = self.standings.undo_for(marker, id, PAGE, f"{window}:")
            self._commit(undo)
            if undo and undone[0].shared and undone[0].basis != BULK and undone[0].key in self.exam.group_of_key:
                self._asked[window or marker].append(undone[0].key)
        return undone

    def save(self, with_reasons: bool = False) -> Row:
        """What follows from the ledger, for readers that have no learner. Returns the progress."""
        with self._ledger.turn():
            learned = self.marking.outlook.learned(with_reasons)
            self.run.write_table("learned/part-00000.parquet", learned)
            write_final_grades(self.run, *final_grades(self.standings, {"learned": learned}))
            return self._save_progress()

    def _save_progress(self) -> Row:
        self.progress = self.marking.progress()
        self.run.write_table(MARKING_FILE, pa.Table.from_pylist([self.progress], MARKING))
        return self.progress

    def _take(self, entries: Sequence[Entry]) -> None:
        before = {key: self.standings.of(key) for keys in self._asked.values() for key in keys}
        if self._learn(entries):
            self._read_audit()
        marked = {key for key, old in before.items() if self.standings.of(key).mark not in (old.mark, None)}
        for keys in self._asked.values():
            keys[:] = [key for key in keys if key not in marked]
        self.save(self._with_reasons)

    def _learn(self, entries: Sequence[Entry]) -> bool:
        """Returns whether it had to start afresh, as it does under another rubric."""
        if has_rubric := any(entry.kind == RUBRIC for entry in entries):
            self.standings.add(entries)
            self._open(0)
        else:
            self.marking.take(entries)
        return has_rubric

    def _read_audit(self) -> None:
        """A bet on an answer that has gone, or under another key, is settled as badly as its marks allow."""
        audit, past = self.marking.audit, defaultdict[tuple[str, str], dict[Grade, float]](dict)
        self._past_bets = []
        for row in self.run.dataset("audit").to_table().to_pylist():
            audit.draws, grade, group = (
                row["draws"],
                Grade(row["label"], row["credit"]),
                self.exam.group_of.get(row["twins"]),
            )
            if group is not None and row["question_key"] == self.exam.rows[group]["question_key"]:
                audit.gains.setdefault(grade, np.zeros(len(self.exam.sizes)))[group] += row["gain"]
                # An earlier format did not say which were drawn, but a stake shows as a loss.
                audit.drawn |= {group} if row["drawn"] or row["gain"] < 0 else set()
            else:
                past[row["twins"], row["question_key"] or "former"][grade] = row["gain"]
                self._past_bets.append(row)
        for (twins, wording), gains in past.items():
            audit.settled += self.marking.coverage.least_evidence(gains, self.standings.judgements(twins, wording))
        self.marking.take([], everything=True)

    def _write_audit(self) -> None:
        audit, parts = self.marking.audit, [pa.Table.from_pylist(self._past_bets, AUDIT).drop_columns("draws")]
        for grade, gains in audit.gains.items():
            named = self.exam.names.take(groups := np.flatnonzero(gains))
            same = {name: pa.repeat(value, len(groups)) for name, value in grade._asdict().items()}
            columns = {name: named[name] for name in named.column_names} | same | {"gain": gains[groups]}
            columns["drawn"] = np.isin(groups, list(audit.drawn))
            parts.append(pa.table(columns, parts[0].schema))
        table = pa.concat_tables(parts)
        self.run.write_table(
            "audit/part-00000.parquet", table.append_column("draws", pa.repeat(audit.draws, len(table)))
        )
