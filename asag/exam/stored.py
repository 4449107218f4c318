"""A marking in a run folder. Each mark and each draw is written before anyone sees what follows from it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from asag.draws import digest
from asag.errors import InputError
from asag.exam.exam import Exam
from asag.exam.gradebook.corrections import correction, store_batch
from asag.exam.gradebook.export import graded_manifest
from asag.exam.gradebook.marks import typed_mark
from asag.exam.grades import Grade
from asag.exam.learning.impressions import Impressions, StoredImpressions
from asag.exam.loop import Marking
from asag.exam.settings import Aim
from asag.grader.calibration import question_key
from asag.grader.interface import ScoringGrader
from asag.grader.kinds import find_grader
from asag.progress import Progress
from asag.recipe import Recipe
from asag.runs.folder import RunFolder
from asag.runs.manifest import FORMAT_VERSION, read_manifest
from asag.runs.models import MODEL, require_local
from asag.scale import Scale
from asag.tables import AUDIT, MARKING, Row

PAGE = "page"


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
    return stored.read(rows)


class StoredMarking:
    """Hold the run's lock while it is open. `aim` has those of the aim's values that are to change."""

    def __init__(self, run: RunFolder, aim: Mapping[str, Any], progress: Progress) -> None:
        self.run, manifest = run, graded_manifest(run)
        scale = Scale.from_table(run.dataset("scale").to_table(), manifest.settings["data"]["pass_mark"])
        self.exam = exam = Exam(run.dataset("answers").to_table(), scale, run.dataset("earlier_marks").to_table())
        before: Row = next(iter(run.dataset("marking").to_table(columns=list(Aim.model_fields)).to_pylist()), {})
        self.marking = Marking(exam, run_impressions(run, exam.rows, progress), Aim.checked(before | dict(aim)))
        self.by_key = {row["key"]: row for row in exam.answers.values()}
        self._twin_counts = Counter(row["twins"] for row in exam.answers.values())
        self._log = run.dataset("corrections").to_table().to_pylist()
        self._orphaned_gains: list[Row] = []
        self._asked: dict[str, list[str]] = defaultdict(list)
        self._read_audit()
        self._replay()
        manifest.format_version, manifest.marked = FORMAT_VERSION, True
        manifest.save(run)
        self.save()

    def current(self, marker: str) -> Row | None:
        """The answer that this person is to mark. It stays theirs until someone marks it."""
        if self._asked[marker]:
            return self.by_key[self._asked[marker][-1]]
        draws, taken = self.marking.audit.draws, self.asked_groups
        group = self.marking.choose(taken)
        if self.marking.audit.draws > draws:
            self._write_audit()
        if group is None and taken and not self.marking.is_finished:
            # All that is left is with other people, who may have gone.
            group = min(taken)
        if group is not None:
            self._asked[marker].append(self.exam.rows[group]["key"])
        return None if group is None else self.exam.rows[group]

    @property
    def asked_groups(self) -> set[int]:
        groups = (self.exam.group_of_key.get(key) for keys in self._asked.values() for key in keys)
        return {group for group in groups if group is not None and not self.marking.is_marked[group]}

    def mark(self, marker: str, keys: Sequence[str], typed: str | float, comment: str) -> None:
        """One action, which one undo takes back."""
        answers, batch = list(map(self.answer, keys)), self._next_batch()
        marks = [typed_mark(typed, answer["max_points"], self.exam.judge.scale) for answer in answers]
        rows = [
            correction(answer, mark._replace(comment=comment.strip() or None), PAGE, marker) | batch
            for answer, mark in zip(answers, marks, strict=True)
        ]
        self._append(rows)
        self.marking.set_marks(rows, self.marking.marks)
        for row, answer in zip(rows, answers, strict=True):
            self.live[answer["twins"]].append(row)
        done = {answer["twins"] for answer in answers}
        for asked in self._asked.values():
            asked[:] = [key for key in asked if self.by_key[key]["twins"] not in done]

    def undo(self, marker: str) -> str | None:
        """Takes back this person's last action, and asks for its answer again, or gives its key if it stays marked."""
        if not (last := self.last_action(marker)):
            raise InputError("You have nothing to undo.")
        now = {"source": PAGE, "marker": marker, "marked_at": datetime.now(UTC)}
        self._append([dict.fromkeys(last[0]) | now | {"undoes": last[0]["batch"]} | self._next_batch()])
        self._replay()
        answer = self.by_key[last[0]["key"]]
        if self.marks_of(answer) or answer["label"] or not answer["answer"].strip():
            return str(answer["key"])
        self._asked[marker].append(answer["key"])
        return None

    def last_action(self, marker: str) -> list[Row]:
        own = [row for rows in self.live.values() for row in rows if (row["marker"], row["source"]) == (marker, PAGE)]
        latest = max((row["batch"] for row in own), default=None)
        return [row for row in self._log if row["batch"] == latest and row["key"] in self.by_key]

    def answer(self, key: str) -> Row:
        if key not in self.by_key:
            raise InputError("This answer is no longer in the exam. Reload the page.")
        return self.by_key[key]

    def marks_of(self, answer: Row) -> list[Row]:
        """Each person's last mark of the answer or its twins, with the one that stands first."""
        latest: dict[str | None, Row] = {}
        for row in reversed(self.live.get(answer["twins"], [])):
            if not row["label"]:
                break
            latest.setdefault(row["marker"] or row["source"], row)
        return list(latest.values())

    def is_disputed(self, answer: Row) -> bool:
        return len({self.exam.judge.grade_of_correction(row) for row in self.marks_of(answer)}) > 1

    def needs_second_look(self, answer: Row) -> bool:
        """It was marked before its question or references changed."""
        return any(row["question_key"] not in (None, question_key(answer)) for row in self.marks_of(answer)[:1])

    def count(self, applies: Callable[[Row], bool]) -> int:
        """Of the answers that have a mark, twins included."""
        answers = (self.by_key[rows[-1]["key"]] for rows in self.live.values())
        return sum(self._twin_counts[answer["twins"]] for answer in answers if applies(answer))

    def save(self, with_reasons: bool = False) -> Row:
        """What the gradebook and the report read. Returns the progress."""
        progress = self.marking.progress() | {"second_look": self.count(self.needs_second_look)}
        self.run.write_table("learned/part-00000.parquet", self.marking.learned(with_reasons))
        self.run.write_table("marking/part-00000.parquet", pa.Table.from_pylist([progress], MARKING))
        return progress

    def _append(self, rows: list[Row]) -> None:
        store_batch(self.run, rows)
        self._log += rows

    def _next_batch(self) -> dict[str, int]:
        return {"batch": max((row["batch"] for row in self._log), default=-1) + 1}

    def _replay(self) -> None:
        undone = {row["undoes"] for row in self._log if row.get("undoes") is not None}
        live = [row for row in self._log if row["key"] in self.by_key and row["batch"] not in undone]
        # The last one stands, which must be the first of `standing_corrections`.
        live.sort(
            key=lambda row: (-row["batch"], row["label"] or "~", row["score"] is None, row["score"]), reverse=True
        )
        self.live: dict[str, list[Row]] = defaultdict(list)
        for row in live:
            self.live[self.by_key[row["key"]]["twins"]].append(row)
        self.marking.set_marks(live)

    def _read_audit(self) -> None:
        audit = self.marking.audit
        for row in self.run.dataset("audit").to_table().to_pylist():
            audit.draws = row["draws"]
            if (group := self.exam.group_of.get(row["twins"])) is not None:
                gains = audit.gains.setdefault(Grade(row["label"], row["credit"]), np.zeros(len(self.exam.sizes)))
                gains[group] += row["gain"]
            elif row["gain"] < 0:
                # The guess that was drawn may have been wrong, and its mark has gone with the answer.
                self._orphaned_gains.append(row)
                audit.lost += row["gain"]

    def _write_audit(self) -> None:
        audit, names = self.marking.audit, list(self.exam.group_of)
        rows = [
            {"twins": names[group], "label": grade.label, "credit": grade.credit, "gain": gains[group]}
            for grade, gains in audit.gains.items()
            for group in np.flatnonzero(gains)
        ]
        table = pa.Table.from_pylist([row | {"draws": audit.draws} for row in rows + self._orphaned_gains], AUDIT)
        self.run.write_table("audit/part-00000.parquet", table)
