"""A marking in a run folder. Each mark and each draw is written before anyone sees what follows from it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from asag.data.placeholders import without_placeholders
from asag.draws import digest
from asag.exam.book import MARKING_FILE, Book
from asag.exam.exam import Exam
from asag.exam.grades import Grade
from asag.exam.learning.impressions import Impressions, StoredImpressions
from asag.exam.loop import Marking
from asag.exam.settings import Aim
from asag.grader.interface import ScoringGrader
from asag.grader.kinds import find_grader
from asag.metrics.marking import marking
from asag.progress import Progress
from asag.recipe import Recipe
from asag.runs.database import connect, store_final_grades, upgrade
from asag.runs.final_grades import FINAL_GRADES_FILE, final_grades
from asag.runs.folder import RunFolder
from asag.runs.ledger import PAGE, Entry
from asag.runs.manifest import FORMAT_VERSION, graded_manifest, read_manifest
from asag.runs.models import MODEL, require_local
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
                with Progress() as progress:
                    book: Book = StoredMarking(run, {}, progress, with_reasons=True)
            else:
                book = Book(run)
            stack.enter_context(book.turn())
            if not run.files("final_grades"):
                store_final_grades(run)
        except OSError:
            # Storage that is read-only has no writer to wait for.
            book = Book(run)
        yield book


def run_impressions(
    run: RunFolder, rows: Sequence[Row], progress: Progress, grader: ScoringGrader | None = None
) -> Impressions:
    """The run's grader is loaded only if it has yet to read some of these answers."""
    manifest = read_manifest(run)
    assert manifest.model
    stored = StoredImpressions(run, digest(manifest.model.fingerprint, manifest.model.input_settings))
    if lacking := stored.lacking(rows):
        if grader is None:
            settings = Recipe.checked(manifest.settings).grader.model_copy(update=manifest.model.input_settings)
            model = run.location if run.exists(MODEL) else manifest.model.source
            require_local(run, model)
            grader = find_grader(model, settings).load(settings, None)
        progress.start("read", len(lacking), "answers")
        stored.add(grader, lacking, lambda count: progress.advance("read", count))
    found = stored.read(rows)
    # An earlier release stored an answer of text and a picture as readable.
    has_picture = [without_placeholders(text := row["answer"].strip()) != text for row in rows]
    return replace(found, unreadable=found.unreadable | has_picture)


class StoredMarking(Book):
    """`aim` has those of the aim's values that are to change. Only the holder of the run's lock may ask for answers."""

    def __init__(self, run: RunFolder, aim: Mapping[str, Any], progress: Progress, with_reasons: bool = False) -> None:
        super().__init__(run)
        self.exam = exam = Exam(run.dataset("answers").to_table(), self.scale, run.dataset("earlier_marks").to_table())
        before: Row = next(iter(run.dataset("marking").to_table(columns=list(Aim.model_fields)).to_pylist()), {})
        impressions = run_impressions(run, exam.rows, progress)
        self.marking = Marking(exam, impressions, Aim.checked(before | dict(aim)), standings=self.standings)
        self.by_key, self._with_reasons = self.standings.answers, with_reasons
        self._asked: dict[str, list[str]] = defaultdict(list)
        with self._ledger.turn():
            upgrade(run, self.manifest)
            self.marking.take(self._ledger.since(self.standings.next_batch))
            self._read_audit()
            if not self.manifest.marked:
                self.manifest.marked = True
                self.manifest.save(run)
            self.save(with_reasons)

    def answer(self, key: str) -> Row:
        self.standings.of(key)
        return self.by_key[key]

    def current(self, window: str) -> Row | None:
        """The answer that is to be marked there. It stays there until someone marks it."""
        with self.turn():
            if not self._asked[window]:
                draws, taken = self.marking.audit.draws, self.asked_groups
                group = self.marking.choose(taken)
                if self.marking.audit.draws > draws:
                    self._write_audit()
                    self._save_progress()
                if group is None and taken and not self.marking.is_finished:
                    # All that is left is with other people, who may have gone.
                    group = min(taken)
                # A blank is in no group, but may have had another's mark.
                keys = self.standings.having["flagged"] if group is None else {self.marking.to_ask(group)["key"]}
                if not keys:
                    return None
                self._asked[window].append(min(keys))
            return self.by_key[self._asked[window][-1]]

    @property
    def asked_groups(self) -> set[int]:
        group_of = self.exam.group_of_key
        return {group_of[key] for keys in self._asked.values() for key in keys if key in group_of}

    def undo(self, marker: str, id: str, window: str | None = None) -> list[Entry]:
        """Takes back this person's last action and gives its entries. An answer that had been asked is asked again."""
        with self.turn():
            undo, undone = self.standings.undo_for(marker, id, PAGE, f"{window}:")
            self._commit(undo)
            if undo and undone[0].shared and undone[0].key in self.exam.group_of_key:
                self._asked[window or marker].append(undone[0].key)
        return undone

    def save(self, with_reasons: bool = False) -> Row:
        """What follows from the ledger, for readers that have no learner. Returns the progress."""
        with self._ledger.turn():
            learned = self.marking.learned(with_reasons)
            self.run.write_table("learned/part-00000.parquet", learned)
            self.run.write_table(FINAL_GRADES_FILE, final_grades(self.standings, {"learned": learned}))
            return self._save_progress()

    def _save_progress(self) -> Row:
        self.progress = self.marking.progress()
        self.run.write_table(MARKING_FILE, pa.Table.from_pylist([self.progress], MARKING))
        return self.progress

    def _take(self, entries: Sequence[Entry]) -> None:
        before = {key: self.standings.of(key) for keys in self._asked.values() for key in keys}
        self.marking.take(entries)
        marked = {key for key, old in before.items() if self.standings.of(key).mark not in (old.mark, None)}
        for keys in self._asked.values():
            keys[:] = [key for key in keys if key not in marked]
        self.save(self._with_reasons)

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
            else:
                past[row["twins"], row["question_key"] or "former"][grade] = row["gain"]
                self._past_bets.append(row)
        for (twins, wording), gains in past.items():
            audit.lost += self.marking.coverage.least_evidence(gains, self.standings.judgements(twins, wording))
        self.marking.take([], everything=True)

    def _write_audit(self) -> None:
        audit, parts = self.marking.audit, [pa.Table.from_pylist(self._past_bets, AUDIT).drop_columns("draws")]
        for grade, gains in audit.gains.items():
            named = self.exam.names.take(groups := np.flatnonzero(gains))
            same = {name: pa.repeat(value, len(groups)) for name, value in grade._asdict().items()}
            columns = {name: named[name] for name in named.column_names} | same | {"gain": gains[groups]}
            parts.append(pa.table(columns, parts[0].schema))
        table = pa.concat_tables(parts)
        self.run.write_table(
            "audit/part-00000.parquet", table.append_column("draws", pa.repeat(audit.draws, len(table)))
        )
