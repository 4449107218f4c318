"""A run's grades, opened so that people can change and release them. It works beside a page that is running."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from asag.data.records import counted
from asag.draws import digest
from asag.errors import InputError
from asag.metrics.marking import marking, marking_notes
from asag.runs import releases
from asag.runs.database import Tables, connect, current_tables, rows, store_final_grades, upgrade, whole
from asag.runs.final_grades import final_grades
from asag.runs.folder import RunFolder
from asag.runs.keys import keyed_rows
from asag.runs.ledger import PAGE, REGRADE, RELEASE, SHOWN, Change, Entry, Ledger, entries_in
from asag.runs.manifest import read_manifest
from asag.runs.standing import Receipt, Standings
from asag.scale import Scale
from asag.tables import MARKING, Row

MARKING_FILE = "marking/part-00000.parquet"
# A blank answer needs no judgement of the model's.
_OPEN = """
    SELECT count(*) FILTER (graded_by IS NULL) AS "have no grade", count(*) FILTER (disputed) AS "are disputed",
           count(*) FILTER (graded_by = 'untrained model' AND trim(answer) <> '') AS "have an untrained model's grade",
           count(*) FILTER (needs_review) AS "still need review",
           list(key) FILTER (NOT by_person(graded_by) AND trim(answer) <> '') AS automatic
    FROM standing JOIN answers USING (answer_id)
"""


class Book:
    """It teaches no learner. `StoredMarking` does."""

    def __init__(self, run: RunFolder) -> None:
        self.run, self.manifest, self._ledger = run, read_manifest(run), Ledger(run)
        self.scale = Scale.from_table(run.dataset("scale").to_table(), self.manifest.settings["data"]["pass_mark"])
        answers, entries = (whole(tables, name) for tables in [self.tables] for name in ("answers", "ledger"))
        self.standings = Standings(keyed_rows(answers), self.scale, entries_in(entries))

    @property
    def tables(self) -> Tables:
        return current_tables(self.run.datasets())

    @contextmanager
    def turn(self) -> Iterator[None]:
        """No other process writes meanwhile, and what one has written is taken in first."""
        with self._ledger.turn():
            if entries := self._ledger.since(self.standings.next_batch):
                self._take(entries)
            yield

    def write(self, changes: Iterable[Change], marker: str | None, source: str | None = PAGE) -> Receipt:
        """One action, which one undo takes back."""
        with self.turn():
            receipt = self.standings.receipt_for(changes, marker, source)
            self._commit(receipt.stored)
        return receipt

    def show_guesses(self, keys: Iterable[str], marker: str | None) -> None:
        """The next mark of each is then not taken as certain."""
        with self.turn():
            keys = [key for key in keys if self.standings.answer(key)["twins"] not in self.standings.told]
            shown = Entry("", SHOWN, batch=self.standings.next_batch, marker=marker, source=PAGE)
            self._commit([replace(shown, key=key, answer_id=self.standings.answer(key)["answer_id"]) for key in keys])

    @property
    def unfinished(self) -> str | None:
        """Why these grades are a draft, if they are."""
        with connect(self.tables) as database:
            [counts], progress = rows(database, _OPEN), marking(database).to_pylist()
        has_new_guesses = not all(releases.is_released(self.standings, key) for key in counts.pop("automatic") or ())
        if has_new_guesses and progress and (progress[0]["outdated"] or not progress[0]["finished"]):
            return " ".join(["The marking is not finished.", *marking_notes(progress[0])])
        return next((f"Of the answers, {count:,} {fault}." for fault, count in counts.items() if count), None)

    def release(self, marker: str | None = None) -> list[str]:
        """Returns what the user must be told."""
        if not self.manifest.marked or self.unfinished:
            return []
        news = [row for row in self._final_grades() if releases.is_news(self.standings, row["key"])]
        if not news:
            return []
        try:
            with self.turn():
                self._commit(releases.pins(self.standings, news, RELEASE, marker))
        except OSError:
            return [f"{self.run} cannot be written, so these grades are not on record as released."]
        return [
            f"This is release {len(self.standings.releases)}. From now on, a grade moves only if a person marks "
            "that answer, or runs `asag regrade`."
        ]

    def regrade_preview(self) -> tuple[list[Row], str]:
        """The released grades that today's marks, key and points would change, and a code that stands for them."""
        found = releases.regraded(self.standings, self._final_grades(), self._final_grades(unreleased=True))
        return found, digest([[row[name] for name in ("key", "old_points", "grade", "points")] for row in found])[:8]

    def regrade(self, code: str, marker: str | None) -> str:
        with self.turn():
            found, expected = self.regrade_preview()
            if code != expected:
                raise InputError("These are not the changes that a regrade would make now. Look at them again.")
            self._commit(releases.pins(self.standings, found, REGRADE, marker))
        return f"Regraded {counted(len(found), 'answer')}. Export again to release the new grades."

    def criterion_grades(self) -> dict[str, list[Row]]:
        """By `answer_id`, in the order of the rubric."""
        return self._both_grades()[1]

    def _final_grades(self, unreleased: bool = False) -> list[Row]:
        whole, parts = self._both_grades(unreleased)
        for row in (row for own in parts.values() for row in own):
            row.update(text=row["criterion"], points=row["worth"])
        return [row | {"criteria": parts.get(row["answer_id"])} for row in whole]

    def _both_grades(self, unreleased: bool = False) -> tuple[list[Row], dict[str, list[Row]]]:
        tables = {name: self.run.dataset(name) for name in ("grades", "learned", "scale")}
        (whole, parts), by_answer = final_grades(self.standings, tables, unreleased), defaultdict(list)
        for row in parts.to_pylist():
            by_answer[row["answer_id"]].append(row)
        return whole.to_pylist(), dict(by_answer)

    def _commit(self, entries: Sequence[Entry]) -> None:
        if entries:
            upgrade(self.run, self.manifest)
            self._ledger.append(entries)
            self._take(entries)

    def _take(self, entries: Sequence[Entry]) -> None:
        self.standings.add(entries)
        if self.manifest.marked and any(entry.kind != RELEASE for entry in entries):
            # The figures of the marking do not know of these entries.
            outdated = [row | {"exam": None} for row in self.run.dataset("marking").to_table().to_pylist()]
            self.run.write_table(MARKING_FILE, pa.Table.from_pylist(outdated, MARKING))
        store_final_grades(self.run)
