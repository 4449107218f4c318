"""What the marking page shows, as JSON. Only `guess` and `regraded` give a guess away."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from typing import Any

import numpy as np

from asag.data.names import in_natural_order, is_derived, question_name
from asag.data.placeholders import points_elsewhere
from asag.data.records import counted
from asag.data.rubrics import own_references, with_evidence
from asag.errors import InputError, last_line, unknown_name
from asag.exam.exam import Exam
from asag.exam.grades import Grade
from asag.exam.loop import Marking
from asag.exam.page.markers import Markers
from asag.exam.stored import StoredMarking
from asag.metrics.markers import agreement_notes
from asag.metrics.marking import marking_notes, small_class_note
from asag.runs.ledger import ALONE, BULK, SECOND, Entry
from asag.runs.standing import Standing
from asag.tables import Row

# The cosine of their character n-grams.
_LEAST_SIMILARITY, _MOST_SIMILAR = 0.85, 6
_MOST_COMMENTS, _MOST_BUTTONS, _ANSWERS_ON_A_PAGE = 8, 12, 30
_LISTS: dict[str, Callable[[Standing], Any]] = {
    "all": lambda now: True,
    "automatic": lambda now: now.graded_by in (None, "model"),
    "marked": lambda now: now.graded_by not in (None, "model"),
    "disputed": lambda now: now.disputes,
    "second-look": lambda now: now.second_look,
}


class Screens:
    def __init__(self, stored: StoredMarking, title: str, markers: Markers) -> None:
        self._stored, self._standings, self._title, self._markers = stored, stored.standings, title, markers
        self._students = {row["student_id"]: row for row in stored.run.dataset("students").to_table().to_pylist()}
        self._comments = defaultdict[tuple[str, str | None], dict[int, str]](dict)
        self._points = defaultdict[float, dict[float, None]](dict)
        self._entries_counted = 0
        self._agreement: tuple[list[Row], list[str]] = [], []

    @property
    def _exam(self) -> Exam:
        return self._stored.exam

    @property
    def _marking(self) -> Marking:
        return self._stored.marking

    def exam(self) -> Row:
        questions = {row["question_id"]: row for row in self._exam.answers.values()}
        options = [(it, _title(questions[it])) for it in sorted(questions, key=in_natural_order)]
        return {"title": self._title, "labels": list(reversed(self._stored.scale.labels)), "questions": options}

    def question(self, name: str) -> Row:
        if name not in self._exam.question_ids:
            raise InputError("Nobody has written an answer to this question.")
        criteria = (row := self._first(name))["criteria"] or []
        # The question's worth in the exam changes only if the person says so.
        cap = (
            row["max_points"]
            if row["max_score"] or (criteria and not any(it["points"] > 0 for it in criteria))
            else None
        )
        about = {
            "id": name,
            "text": row["question"] or "",
            "references": own_references(row),
            "taken_by": self._markers.taken_by.get(name),
        }
        return {"question": about | {"criteria": criteria, "cap": cap, "rubric": row["question_key"]}}

    def _on_reading(self) -> list[str]:
        reader = self._stored.reader
        if reader.failure:
            return [f"The grader has failed, so you are asked all that it had not read: {last_line(reader.failure)}"]
        left = self._stored.texts_to_go
        return [f"The grader reads on while you mark, with {counted(left, 'text')} to go."] * bool(left)

    def _on_markers(self) -> list[str]:
        if (pairs := self._standings.marked_twice()) != self._agreement[0]:
            self._agreement = pairs, agreement_notes(pairs)
        waiting, names = len(self._markers.waiting()), self._markers.taken_by
        notes = [
            f"{marker} has taken the question {question_name(self._first(name))}." for name, marker in names.items()
        ]
        return (
            notes + self._agreement[1] + [f"Waiting for a second marker: {counted(waiting, 'answer')}."] * bool(waiting)
        )

    def _first(self, question: str) -> Row:
        return next(row for row in self._exam.rows if row["question_id"] == question)

    def evidence(self, key: str, met: Mapping[str, bool]) -> list[Row]:
        answer = self._standings.answer(key)
        found = [it for it in with_evidence(answer) if met.get(it["text"]) and it["evidence"]]
        return [{"criterion": it["text"], "quote": answer["answer"][slice(*it["evidence"])]} for it in found]

    def progress(self) -> Row:
        row, released = self._stored.progress, bool(self._standings.releases)
        counts = {"disputed": len(self._standings.having["disputes"]), "second-look": row["second_look"]}
        left = row["marks_left"]
        parts = [
            f"{row['marked']:,} of {row['answers']:,} marked",
            "finished" if row["finished"] else left and f"about {left:,} to go",
            counts["disputed"] and f"{counts['disputed']:,} disputed",
            "released" if released else "",
        ]
        share = row["read"] / (row["read"] + left) if left else row["marked"] / row["answers"]
        return {
            "progress": {"text": " · ".join(filter(None, parts)), "share": 1 if row["finished"] else share},
            "notes": self._on_reading() + marking_notes(row) + small_class_note(row) + self._on_markers(),
            "finished": row["finished"],
            "counts": counts,
            "released": released,
        }

    def card(self, key: str, marker: str, alone: bool, ticked: Sequence[str] = (), second: bool = False) -> Row:
        """`alone` is for one student, but a decision reaches as far as the marks in dispute were meant to.

        A `second` marker is shown nothing of the first one's.
        """
        answer, now = self._standings.answer(key), self._standings.of(key)
        is_elsewhere = points_elsewhere(answer["answer"])
        # Verdicts that were for one student are completed for that student.
        alone = alone or bool(now.partial and now.ticked and not now.ticked.shared)
        is_shared = any(it.shared or (it.kind == SECOND and now.mark and now.mark.shared) for it in now.disputes)
        card = self._entry(answer, alone) | {"alone": alone and not is_shared}
        if second:
            card |= {"marks": [], "note": "", "second": True}
        if is_elsewhere:
            platform = self._students.get(answer["student_id"], {}).get("platform") or "the platform"
            card["note"] = f"It holds a picture, a file or a link. Look at it on {platform}. {card['note']}"
        elif not alone:
            card["owner"] = None
        similar = [] if alone or second or is_elsewhere else self._similar(answer, ticked)
        self._count_new_entries()
        maximum = answer["max_points"]
        # The queue asks blind, but nobody need judge again the criteria that they have judged.
        keeps_ticks = not second and (shows_mark(now, alone) or shows_ticks(now, alone))
        whole = range(1, math.ceil(maximum)) if maximum <= _MOST_BUTTONS else ()
        return card | {
            "maximum": maximum,
            "seen": {it: self._standings.of(it).state for it in (key, *(other["key"] for other in similar))},
            "comment": None if second else now.comment,
            "criteria": answer["criteria"] or [],
            "met": now.ticked.verdicts if now.ticked and keeps_ticks else {},
            "twins": 0 if card["alone"] or second else len(self._marking.covered(key)) - 1,
            "similar": similar,
            # New points come last, so that no button moves.
            "points": list(dict.fromkeys([*whole, *self._points[maximum]]))[:_MOST_BUTTONS],
            "comments": [] if second else self._comments_for(answer, marker),
        }

    def look_up(self, student: str, question: str, which: str, start: int) -> Row:
        if which not in _LISTS:
            raise unknown_name("list", which, _LISTS)
        wanted = _searchable(student).replace(",", " ").split()
        found = [
            answer
            for answer in self._exam.answers.values()
            if question in ("", answer["question_id"])
            and all(word in _searchable(self._student(answer)) for word in wanted)
            and _LISTS[which](self._standings.of(answer["key"]))
        ]
        found.sort(key=lambda answer: (answer["question_id"], self._student(answer), answer["attempt"] or 0))
        return {"total": len(found), "answers": list(map(self._entry, found[start : start + _ANSWERS_ON_A_PAGE]))}

    def guess(self, key: str) -> Row:
        now, group = self._standings.of(key), self._exam.group_of_key.get(key)
        grade = self._marking.outlook.grade_of(key)
        guess: Row = {"grade": self.shown(grade, now.max_points), "leans_on": []}
        met = (
            {it["text"]: it["met"] for it in now.criteria or ()}
            if now.closed
            else self._marking.outlook.verdicts_of(key)
        )
        guess["evidence"] = self.evidence(key, met)
        if now.mark or group is None or not self._marking.outlook.has_reasons[group]:
            return guess
        ((leans_on, phrase),) = self._marking.adapted.reasons(np.array([group]))
        others = [self._exam.rows[other]["answer"] for other in leans_on]
        phrase_text = phrase and self._exam.rows[group]["answer"][phrase.start : phrase.end]
        return guess | {"leans_on": others, "phrase": phrase_text}

    def regraded(self, row: Row) -> str:
        before, after = (f"{row[f'{it}grade']}, {row[f'{it}points']:g}" for it in ("old_", ""))
        return f"{self._owner(self._standings.answer(row['key']))}: {before} → {after}"

    def said(self, entry: Entry, maximum: float = 0) -> str:
        label, credit = self._standings.grade_of(entry)
        return self.shown(Grade(label, credit or 0) if label else None, maximum or entry.max_score)

    def graded_by(self, entry: Entry) -> int:
        """How many answers have their grade from it."""
        group = self._exam.group_of_key.get(entry.key)
        twins = [self._standings.answer(entry.key)] if group is None else self._exam.members[group]
        return sum(self._standings.of(row["key"]).mark is entry for row in twins)

    def _entry(self, answer: Row, alone: bool = True) -> Row:
        key, now = answer["key"], self._standings.of(answer["key"])
        marks = [self._mark(entry, "in dispute", now) for entry in now.disputes]
        if now.mark and shows_mark(now, alone):
            marks.insert(0, self._mark(now.mark, "for the same text" if now.borrowed else "", now))
        elif now.graded_by == "input":
            grade = self.shown(self._marking.outlook.grade_of(key), answer["max_points"])
            marks.insert(0, {"grade": grade, "marker": "the input file", "comment": now.comment})
        notes = {
            "It was marked before the question or its model answer changed.": now.second_look,
            "It was accepted along with other answers.": now.mark and now.mark.basis == BULK and not now.certain,
            "It has a mark already, which yours replaces.": now.mark and not (marks or alone),
            "The rubric has a criterion that it was not marked by.": now.partial,
            "Its grade came from a mark of a different text.": now.flagged and not now.partial,
        }
        return {name: answer[name] for name in ("key", "question_id", "answer")} | {
            "references": own_references(answer),
            "question": answer["question"] or f"Question {question_name(answer)}",
            "owner": self._owner(answer),
            "marks": marks,
            "note": " ".join(note for note, holds in notes.items() if holds),
            # The proof may have drawn an answer that is being asked, and needs a blind mark of it.
            "has_guess": not marks and self._exam.group_of_key.get(key) not in self._stored.kept_blind,
        }

    def _mark(self, entry: Entry, note: str, now: Standing) -> Row:
        mark: Row = {"grade": self.said(entry, now.max_points), "marker": entry.marker or entry.source, "note": note}
        at = entry.marked_at and entry.marked_at.isoformat()
        mark["met"] = [text for text, met in entry.verdicts.items() if met]
        return mark | {"at": at, "comment": entry.comment if entry.conflict else now.comment}

    def _similar(self, answer: Row, ticked: Sequence[str]) -> list[Row]:
        if (group := self._exam.group_of_key.get(answer["key"])) is None:
            return []
        is_free = self._marking.coverage.is_guessed & (self._exam.maxima == answer["max_points"])
        is_free[[group, *self._stored.kept_blind]] = False
        near = self._marking.adapted.similar(group, np.flatnonzero(is_free), _LEAST_SIMILARITY)
        offered = [
            it for it in map(self._marking.coverage.to_ask, near[:_MOST_SIMILAR]) if not points_elsewhere(it["answer"])
        ]
        texts = {it["key"]: it["answer"] for it in (*offered, *map(self._standings.answer, ticked))}
        return [{"key": key, "pieces": _differences(answer["answer"], text)} for key, text in texts.items()]

    def _comments_for(self, answer: Row, marker: str) -> list[str]:
        """Those that were written on the most like answers come first."""
        written = self._comments[answer["question_id"], None] | self._comments[answer["question_id"], marker]
        if (group := self._exam.group_of_key.get(answer["key"])) is None or not written:
            return []
        nearest = self._marking.adapted.similar(group, np.array(list(written)), least=0)
        return list(dict.fromkeys(map(written.__getitem__, nearest)))[:_MOST_COMMENTS]

    def _count_new_entries(self) -> None:
        """A comment is offered again only to its writer, unless it was shared, and never one on an appeal."""
        for entry in self._standings.entries[self._entries_counted :]:
            if entry.comment and entry.shared and (group := self._exam.group_of_key.get(entry.key)) is not None:
                to_whom = None if entry.shares_comment else entry.marker or ""
                self._comments[self._exam.rows[group]["question_id"], to_whom][group] = entry.comment
            if entry.shared and not entry.criteria and entry.score and entry.score < entry.max_score:
                self._points[entry.max_score][entry.score] = None
        self._entries_counted = len(self._standings.entries)

    def shown(self, grade: Grade | None, maximum: float) -> str:
        if grade is None:
            return "excused"
        points = f"{round(grade.credit * maximum, 4):g} of {maximum:g}"
        if grade not in self._exam.judge.labels:
            return points
        return grade.label if maximum == 1 else f"{grade.label}, {points}"

    def _student(self, answer: Row) -> str:
        student = self._students.get(answer["student_id"], {})
        names = [student.get("name"), answer["student_id"], *map(student.get, ("sis_id", "email", "section"))]
        first, *others = dict.fromkeys(filter(None, names)) or [f"Answer {answer['answer_id']}"]
        return f"{first} ({', '.join(others)})" if others else first

    def _owner(self, answer: Row) -> str:
        attempt = f", attempt {answer['attempt']}" if (answer["attempt"] or 0) > 1 else ""
        return f"{self._student(answer)}, question {question_name(answer)}{attempt}"


def _title(row: Row) -> str:
    has_own_id = row["question"] and not is_derived(row["question_id"])
    return f"{row['question_id']}: {row['question']}" if has_own_id else row["question"] or question_name(row)


def shows_mark(now: Standing, alone: bool) -> bool:
    """The queue asks blind. A mark from a tick or under an older key is a guess, and stays folded as one."""
    is_guess = now.second_look or (now.mark and now.mark.basis == BULK and not now.certain)
    return bool(now.mark and (now.disputes or (alone and not is_guess)))


def shows_ticks(now: Standing, alone: bool) -> bool:
    return bool(now.partial and now.ticked and (now.ticked.basis == ALONE or (alone and now.ticked.basis != BULK)))


@cache
def _searchable(text: str) -> str:
    return "".join(it for it in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(it))


def _differences(own: str, other: str) -> list[Row]:
    """The other text in pieces, with its case and spacing. A gap stands for what it lacks, such as a "not"."""
    first, second = (re.findall(r"\w+|\s+|.", text) for text in (own, other))
    changes = SequenceMatcher(None, first, second).get_opcodes()
    return [{"text": "".join(second[a:b]) or "[…]", "differs": change != "equal"} for change, _, _, a, b in changes]
