"""The one rule for which grade stands. docs/reference/marking.md gives it in words."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from asag.data.rubrics import points_for
from asag.errors import InputError, unknown_name
from asag.runs import ledger
from asag.runs.keys import under_rubric
from asag.runs.ledger import AFTER_GUESS, ALONE, COMMENT, EXCUSE, MARK, RELEASE, SECOND, WITHDRAW, Change, Entry
from asag.scale import Scale
from asag.tables import VERDICTS, Row

DECIDED = pa.schema(
    [
        *((name, pa.string()) for name in ("answer_id", "label", "decider")),
        *((name, pa.float64()) for name in ("credit", "max_points")),
        *((name, pa.bool_()) for name in ("waits", "closed")),
        ("criteria", VERDICTS),
    ]
)
_KEYED = pa.schema([("answer_id", pa.string()), ("key", pa.string()), ("max_score", pa.float64())])
_COUNTED = ("disputes", "second_look", "flagged", "partial")

LabelAndCredit = tuple[str | None, float | None]


class Standing(NamedTuple):
    """With no `graded_by`, the automatic grade stands. `state` changes with whatever a writer ought to have seen.

    `ticked` is the mark by criteria that holds. If it is `partial`, it lacks some of today's, and those are guessed.
    `criteria` are its verdicts at today's points, or as they were released. No guess joins those that are `closed`.
    """

    state: str
    label: str | None
    credit: float | None
    max_points: float
    graded_by: str | None
    mark: Entry | None
    borrowed: bool
    excused: bool
    comment: str | None
    disputes: tuple[Entry, ...]
    certain: bool
    second_look: bool
    released: bool
    flagged: bool
    ticked: Entry | None
    partial: bool
    closed: bool
    criteria: list[Row] | None

    @property
    def points(self) -> float | None:
        return None if self.credit is None else round(self.credit * self.max_points, 6)


class Receipt(NamedTuple):
    stored: list[Entry]
    conflicts: list[Entry]
    repeated: list[Entry]


class Standings:
    """`answers` are `keyed_rows`. It works out new entries but stores none: they count once they are given to `add`."""

    def __init__(self, answers: Sequence[Row], scale: Scale, entries: Sequence[Entry] = ()) -> None:
        self.answers = {row["key"]: row for row in answers}
        self.entries: list[Entry] = []
        self.releases: list[Entry] = []
        self._scale, self._credits = scale, dict(zip(scale.labels, scale.credits, strict=True))
        self._twins: dict[str, list[Row]] = defaultdict(list)
        for row in answers:
            self._twins[row["twins"]].append(row)
        self._own: dict[str, list[Entry]] = defaultdict(list)
        self._of_twins: dict[str, list[Entry]] = defaultdict(list)
        self._by_id: dict[tuple[str, str], Entry] = {}
        self._batches: dict[int, list[Entry]] = defaultdict(list)
        self._undone: dict[int, int] = {}
        self.told: set[str] = set()
        self._standing: dict[str, Standing] = {}
        # The keys of the answers whose standing has each of these.
        self.having: dict[str, set[str]] = {name: set() for name in _COUNTED}
        self._places = {key: place for place, key in enumerate(self.answers)}
        self._decided = np.full((len(DECIDED), len(answers)), None, object)
        self._settle(self._fold(entries) | set(self._twins))

    def answer(self, key: str) -> Row:
        if key not in self.answers:
            raise InputError("This answer is no longer in the exam. Reload the page.")
        return self.answers[key]

    def of(self, key: str) -> Standing:
        return self._standing[self.answer(key)["key"]]

    def history(self, key: str, undone: bool = False) -> list[Entry]:
        return [it for it in self._own.get(key, ()) if undone or it.batch not in self._undone]

    def decision(self, key: str) -> Entry | None:
        """What a person last decided of this answer's grade: its mark, or else a regrade."""
        regrades = (it for it in reversed(self.history(key)) if it.kind == ledger.REGRADE)
        return self.of(key).mark or self.of(key).ticked or next(regrades, None)

    def marked_twice(self) -> list[Row]:
        """Each second mark, beside the blind mark of another person's that came before it."""
        pairs = []
        for second in (it for it in self.entries if it.kind == SECOND and it.batch not in self._undone):
            blind = (it for it in reversed(self.history(second.key)) if _is_blind(it) and it.batch < second.batch)
            if first := next((it for it in blind if it.marker != second.marker), None):
                credits = {"first_credit": self.grade_of(first)[1], "second_credit": self.grade_of(second)[1]}
                pairs.append({"first": first.marker, "second": second.marker} | credits)
        return pairs

    def undo_of(self, entry: Entry) -> Entry | None:
        return self._batches[self._undone[entry.batch]][0] if entry.batch in self._undone else None

    def decided(self, unreleased: bool = False) -> pa.Table:
        """What `final_grades` lays over the automatic grades."""
        if not unreleased:
            return pa.table(list(self._decided), schema=DECIDED)
        found = [_decided(row, self.resolve(key, unreleased=True)) for key, row in self.answers.items()]
        return pa.table(list(zip(*found, strict=True)), schema=DECIDED)

    @cached_property
    def keyed(self) -> pa.Table:
        return pa.Table.from_pylist(list(self.answers.values()), _KEYED)

    @property
    def next_batch(self) -> int:
        return self.entries[-1].batch + 1 if self.entries else 0

    def add(self, entries: Sequence[Entry]) -> set[str]:
        """Returns the twins that they concern."""
        self._settle(touched := self._fold(entries))
        return touched

    def judgements(self, twins: str, wording: str | None = None) -> list[LabelAndCredit]:
        """What people made of this text before they saw a guess, under today's key or the one given.

        A mark that was undone or replaced stays among them, or a bet that the proof had lost would be given back.
        """
        if not (alike := self._twins.get(twins)):
            return []
        marks = [it for it in self._of_twins.get(twins, ()) if _is_blind(it) and (it.shared or len(alike) == 1)]
        if wording:
            found = [self._as_given(it) for it in marks if (it.question_key or alike[0]["question_key"]) == wording]
        else:
            found = [self.grade_of(it) for it in marks if self._is_current(it)]
        # A label that came with the answers knows nothing of a rubric from the page.
        labelled = [row for row in alike if row["label"] and row["question_key"] == row["as_given"]["question_key"]]
        return list(dict.fromkeys(found + [self._given(row) for row in labelled if not wording]))

    def receipt_for(self, changes: Iterable[Change], marker: str | None, source: str | None) -> Receipt:
        """The entries of one action."""
        stored, repeated, batch = list[Entry](), list[Entry](), self.next_batch
        for change in changes:
            if earlier := self._by_id.get((change.id, change.key)):
                repeated.append(earlier)
            else:
                stored.append(replace(self._entry(change), batch=batch, marker=marker, source=source))
        return Receipt(stored, [entry for entry in stored if entry.conflict], repeated)

    def retiring_rubrics(self) -> list[Entry]:
        """A rubric from the page gives way to a changed questions table, and stays gone if that is changed back."""
        last = {it.question_id: it for it in self.entries if it.kind == ledger.RUBRIC}
        given = {row["question_id"]: row["given_rubric"] for row in self.answers.values()} if last else {}
        gone = [name for name, it in last.items() if it.seen not in (None, given.get(name, it.seen))]
        return [Entry("", ledger.RUBRIC, batch=self.next_batch, question_id=name) for name in gone]

    def last_action(self, marker: str | None, source: str | None = ledger.PAGE, prefix: str = "") -> list[Entry]:
        """This person's latest that is not undone, and whose id starts so. What has been released cannot be."""
        for entry in reversed(self.entries):
            if entry.kind in (RELEASE, ledger.REGRADE):
                break
            is_own = (entry.marker, entry.source) == (marker, source) and entry.key in self.answers
            is_own = is_own and entry.id.startswith(prefix)
            if is_own and entry.kind in (MARK, SECOND, COMMENT, EXCUSE, WITHDRAW) and entry.batch not in self._undone:
                return [it for it in self._batches[entry.batch] if it.key in self.answers]
        return []

    def undo_for(
        self, marker: str | None, id: str, source: str | None, prefix: str = ""
    ) -> tuple[list[Entry], list[Entry]]:
        """The entry to store, unless this undo was sent before, and those that it takes back."""
        if earlier := self._by_id.get((id, "")):
            return [], self._batches[earlier.undoes or 0]
        if not (last := self.last_action(marker, source, prefix) or self.last_action(marker, source)):
            raise InputError("You have nothing to undo.")
        undo = Entry("", ledger.UNDO, id=id, batch=self.next_batch, marker=marker, source=source, undoes=last[0].batch)
        return [undo], last

    def resolve(self, key: str, until: float = math.inf, unreleased: bool = False) -> Standing:
        """As it was after the batch `until`. `unreleased` gives what would stand if nothing had been released."""
        return self._resolve(self.answers[key], self.judgements(self.answers[key]["twins"]), until, unreleased)

    def _resolve(
        self, answer: Row, judged: list[LabelAndCredit], until: float = math.inf, unreleased: bool = False
    ) -> Standing:
        own = self._own.get(answer["key"], [])
        mark = pin = earlier = carried = None
        comment: str | None = None
        graded_by: str | None
        disputes, withdrawn = list[Entry](), -1
        for entry in self._live(own, until):
            if entry.conflict:
                disputes.append(entry)
                continue
            if entry.kind == SECOND:
                continue
            if entry.settles:
                disputes = [it for it in disputes if entry.kind == COMMENT != it.kind]
            if entry.comment is not None:
                comment = entry.comment
            if entry.kind in (MARK, EXCUSE):
                mark, carried = entry, None
            elif entry.kind == WITHDRAW:
                mark, carried, withdrawn = None, None, withdrawn if pin else entry.batch
            elif entry.kind == ledger.GUESS:
                mark, carried, withdrawn = None, entry, entry.batch
            elif entry.kind != COMMENT:
                pin, earlier, mark = entry, mark or earlier, None
        is_pinned = bool(pin and not mark and not unreleased)
        mark = mark or earlier
        others = [it for it in self._of_twins.get(answer["twins"], ()) if not it.conflict]
        lent = [it for it in others if it.shared and it.kind == MARK and it.batch > withdrawn]
        lent = [] if mark or (answer["label"] and not carried) else lent
        lent = [it for it in lent if not (is_pinned and pin and it.batch > pin.batch)]
        lender = next(reversed(self._live(lent, until)), None)
        if comment is None:
            comment = next((it.comment for it in reversed(self._live(others, until)) if it.shares_comment), None)

        mark, maximum = mark or lender, answer["max_points"]
        ticked = mark if mark and mark.criteria and answer["criteria"] else None
        is_partial = bool(ticked and not self._covers(ticked))
        # After a release, a person's new mark stands as it was given, like the grades around it.
        frozen = None if unreleased or not pin else pin if is_pinned else mark
        source = frozen or (None if is_partial else mark or carried)
        if source:
            grade = self._as_given(source) if frozen else self.grade_of(source)
            graded_by, maximum = source.graded_by or "correction", source.max_score if frozen else maximum
        elif answer["label"] and not is_partial:
            grade, graded_by = self._given(answer), "input"
        else:
            grade, graded_by = (None, None), None
        if excused := bool(source and source.label is None):
            grade, maximum = (None, 0.0), 0.0
        blind = judged + [self.grade_of(it) for it in own if _is_blind(it) and self._is_current(it)]
        certain = excused or any(grade[0] == it[0] and abs((grade[1] or 0) - (it[1] or 0)) < 1e-5 for it in blind)
        seen = (self._undone.get(it.batch, it.batch) for it in (*own, *lent) if it.kind != RELEASE)
        return Standing(
            state=f"s{max(seen, default=-1) + 1}.{answer['question_key']}",
            label=grade[0],
            credit=grade[1],
            max_points=maximum,
            graded_by=graded_by,
            mark=mark if graded_by == "correction" else None,
            borrowed=bool(lender) and graded_by == "correction",
            excused=excused,
            comment=comment or None,
            disputes=tuple(disputes),
            certain=certain,
            second_look=bool(mark and not (certain or is_partial or self._is_current(mark))),
            released=bool(pin),
            flagged=bool(carried and not lender) or (is_partial and answer["is_blank"] and not frozen),
            ticked=ticked,
            partial=is_partial,
            closed=bool(frozen or (mark and not ticked and not mark.shared and len(self._twins[answer["twins"]]) > 1)),
            criteria=frozen.criteria if frozen else _verdicts(answer, ticked.verdicts) if ticked else None,
        )

    def _entry(self, change: Change) -> Entry:
        now, answer = self.of(change.key), self.answers[change.key]
        last = next((it for it in reversed(self.history(change.key)) if it.kind != COMMENT), None)
        if change.kind == WITHDRAW and now.released and last and last.kind not in (MARK, EXCUSE):
            raise InputError("A grade that has been released cannot be withdrawn. Give the grade that should stand.")
        entry = Entry(**vars(change), answer_id=answer["answer_id"], max_score=answer["max_points"])
        if change.criteria:
            entry = self._added_up(entry, answer, None if change.kind == SECOND else now.ticked)
        is_current = change.seen in (None, now.state)
        decision = self.decision(change.key)
        other_grade = change.kind != COMMENT and decision and self.grade_of(entry) != self.grade_of(decision)
        if change.kind == SECOND:
            return replace(entry, question_key=answer["question_key"], conflict=bool(other_grade))
        other_grade = other_grade or (
            decision and any(entry.verdicts.get(a, b) != b for a, b in decision.verdicts.items())
        )
        other_comment = change.comment is not None and now.comment not in (None, change.comment)
        is_apart = now.released or bool((own := now.mark or now.ticked) and not own.shared)
        return replace(
            entry,
            question_key=(change.seen or "").partition(".")[2] or answer["question_key"],
            conflict=not is_current and bool(other_grade or other_comment),
            settles=is_current,
            # Once its text has been judged, asking about one answer's own grade does not reopen its twins'.
            shared=change.shared and not (is_apart and self.judgements(answer["twins"])),
            basis=AFTER_GUESS if entry.basis == ALONE and answer["twins"] in self.told else entry.basis,
        )

    def _added_up(self, entry: Entry, answer: Row, earlier: Entry | None) -> Entry:
        """A mark of some criteria leaves the others as they were, and is no surer than the mark that they came from."""
        met, texts = entry.verdicts, [it["text"] for it in answer["criteria"] or ()]
        for text in met.keys() - set(texts):
            raise unknown_name("criterion", text, texts) if texts else InputError("This question has no rubric.")
        if earlier and earlier.verdicts.keys() & set(texts) - met.keys():
            met = earlier.verdicts | met
            if not (_is_blind(earlier) and (earlier.question_key or "").startswith(answer["wording"])):
                entry = replace(entry, basis=ledger.BULK if earlier.basis == ledger.BULK else AFTER_GUESS)
        score = float(points_for(answer["criteria"], entry.max_score, [met.get(it, False) for it in texts]))
        label = self._scale.label_for(score / entry.max_score)
        return replace(entry, label=label, score=score, criteria=_verdicts(answer, met))

    def _fold(self, entries: Sequence[Entry]) -> set[str]:
        touched = set()
        for entry in entries:
            self.entries.append(entry)
            self._batches[entry.batch].append(entry)
            self._by_id[entry.id, entry.key] = entry
            if entry.kind == RELEASE and len(self._batches[entry.batch]) == 1:
                self.releases.append(entry)
            if entry.undoes is not None:
                self._undone[entry.undoes] = entry.batch
                undone = [it for it in self._batches[entry.undoes] if it.key in self.answers]
                touched |= {self.answers[it.key]["twins"] for it in undone}
                self.told |= {self.answers[it.key]["twins"] for it in undone if it.basis == AFTER_GUESS}
            if entry.kind == ledger.RUBRIC:
                for row in (row for row in self.answers.values() if row["question_id"] == entry.question_id):
                    holds = entry.seen == row["given_rubric"]
                    row.update(under_rubric(row, entry.criteria, entry.max_score) if holds else row["as_given"])
                    touched.add(row["twins"])
            if entry.key not in self.answers:
                continue
            twins = self.answers[entry.key]["twins"]
            if entry.kind == ledger.SHOWN:
                self.told.add(twins)
                continue
            touched.add(twins)
            self._own[entry.key].append(entry)
            if entry.shared or entry.shares_comment or len(self._twins[twins]) == 1:
                self._of_twins[twins].append(entry)
            if entry.kind == MARK:
                self.told.discard(twins)
        return touched

    def _settle(self, touched: Iterable[str]) -> None:
        for twins in touched:
            judged = self.judgements(twins)
            for answer in self._twins[twins]:
                key = answer["key"]
                self._standing[key] = now = self._resolve(answer, judged)
                for name, keys in self.having.items():
                    (keys.add if getattr(now, name) else keys.discard)(key)
                for column, value in zip(self._decided, _decided(answer, now), strict=True):
                    column[self._places[key]] = value

    def _live(self, entries: Sequence[Entry], until: float) -> list[Entry]:
        undone = self._undone
        return [it for it in entries if it.batch <= until and not (it.batch in undone and undone[it.batch] <= until)]

    def _covers(self, mark: Entry) -> bool:
        """Whether it has a verdict on each of today's criteria."""
        criteria, met = self.answers[mark.key]["criteria"], mark.verdicts
        return bool(criteria and met) and all(it["text"] in met for it in criteria)

    def _is_current(self, mark: Entry) -> bool:
        """A verdict holds whatever its criterion is worth. A total holds only under the rubric that it was given by."""
        answer = self.answers[mark.key]
        if mark.criteria:
            return self._covers(mark) and (mark.question_key or "").startswith(answer["wording"])
        return mark.question_key in (None, answer["question_key"])

    def grade_of(self, entry: Entry) -> LabelAndCredit:
        """Verdicts are added up by today's rubric. Points are kept as a share, to follow a maximum that is changed."""
        if entry.kind not in (MARK, SECOND) or not entry.criteria or not self._covers(entry):
            return self._as_given(entry)
        answer, met = self.answers[entry.key], entry.verdicts
        points = points_for(answer["criteria"], answer["max_points"], [met[it["text"]] for it in answer["criteria"]])
        credit = round(float(points) / answer["max_points"], 9)
        return self._scale.label_for(credit), credit

    def _as_given(self, entry: Entry) -> LabelAndCredit:
        return (entry.label, self._credit(entry.label, entry.score, entry.max_score)) if entry.label else (None, None)

    def _given(self, answer: Row) -> LabelAndCredit:
        return answer["label"], self._credit(answer["label"], answer["score"], answer["max_score"])

    def _credit(self, label: str, score: float | None, maximum: float | None) -> float | None:
        return self._credits.get(label) if score is None or not maximum else round(score / maximum, 9)


def _is_blind(entry: Entry) -> bool:
    return entry.kind == MARK and entry.basis == ALONE


def _verdicts(answer: Row, met: dict[str, bool]) -> list[Row]:
    return [it | {"met": met[it["text"]], "graded_by": "correction"} for it in answer["criteria"] if it["text"] in met]


def _decided(answer: Row, now: Standing) -> list[Any]:
    waits = now.flagged or bool(now.disputes)
    return [answer["answer_id"], now.label, now.graded_by, now.credit, now.max_points, waits, now.closed, now.criteria]
