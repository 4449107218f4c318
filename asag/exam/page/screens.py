"""What the marking page shows, as JSON."""

import math
from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from asag.data.names import question_name
from asag.errors import unknown_name
from asag.exam.grades import Grade
from asag.exam.stored import StoredMarking
from asag.metrics.marking import marking_notes, small_class_note
from asag.tables import Row

# The cosine of their character n-grams.
_NEAR_TWINS_SHARE, _MOST_NEAR_TWINS = 0.85, 6
_MOST_COMMENTS, _MOST_BUTTONS, _ANSWERS_ON_A_PAGE = 8, 12, 30


class Screens:
    def __init__(self, stored: StoredMarking, title: str) -> None:
        self._stored, self._exam, self._marking, self._title = stored, stored.exam, stored.marking, title
        self._students = {row["student_id"]: row for row in stored.run.dataset("students").to_table().to_pylist()}
        self._lists: dict[str, Callable[[Row], Any]] = {
            "all": lambda answer: True,
            "automatic": lambda answer: not (stored.marks_of(answer) or answer["label"]),
            "marked": lambda answer: stored.marks_of(answer) or answer["label"],
            "disputed": stored.is_disputed,
            "second-look": stored.needs_second_look,
        }

    def exam(self) -> Row:
        questions = {row["question_id"]: row["question"] for row in self._exam.answers.values()}
        labels = list(reversed(self._exam.judge.scale.labels))
        return {"title": self._title, "labels": labels, "questions": sorted(questions.items())}

    def marking(self, marker: str, key: str | None) -> Row:
        """With the answer of this `key`, or else the next one. It never holds a guess."""
        answer = self._stored.answer(key) if key else self._stored.current(marker)
        progress = self._stored.save()
        return {
            "progress": {name: progress[name] for name in ("read", "marks_left", "finished")},
            "notes": marking_notes(progress) + small_class_note(progress),
            "counts": {
                "disputed": self._stored.count(self._stored.is_disputed),
                "second-look": progress["second_look"],
            },
            "can_undo": bool(self._stored.last_action(marker)),
            "card": answer and self._card(answer, with_near_twins=not key),
        }

    def guess_for(self, key: str) -> str | None:
        """To be shown once the answer has been marked."""
        answer, group = self._stored.answer(key), self._exam.group_of_key.get(key)
        return None if group is None or self._marking.is_marked[group] else self._grade_of(answer)

    def standing(self, key: str) -> str:
        return self._grade_of(self._stored.answer(key))

    def look_up(self, student: str, question: str, which: str, start: int) -> Row:
        if which not in self._lists:
            raise unknown_name("list", which, self._lists)
        wanted = student.casefold().split()
        found = [
            answer
            for answer in self._exam.answers.values()
            if question in ("", answer["question_id"])
            and all(word in self._known_as(answer) for word in wanted)
            and self._lists[which](answer)
        ]
        found.sort(key=lambda answer: (answer["question_id"], self._name(answer), answer["attempt"] or 0))
        return {"total": len(found), "answers": list(map(self._entry, found[start : start + _ANSWERS_ON_A_PAGE]))}

    def _card(self, answer: Row, with_near_twins: bool) -> Row:
        group, near = self._exam.group_of_key.get(answer["key"]), list[int]()
        if group is not None and with_near_twins:
            is_free = ~self._marking.is_marked & (self._exam.maxima == answer["max_points"])
            is_free[[group, *self._stored.asked_groups]] = False
            near = self._marking.adapted.near_twins(group, np.flatnonzero(is_free), _NEAR_TWINS_SHARE)
        marks = [row for rows in self._stored.live.values() for row in rows]
        alike = [row for row in marks if self._stored.by_key[row["key"]]["question_id"] == answer["question_id"]]
        comments = Counter(row["comment"] for row in alike if row["comment"])
        return {name: answer[name] for name in ("key", "question_id", "question", "references", "answer")} | {
            "maximum": answer["max_points"],
            "twins": 0 if group is None else int(self._exam.sizes[group]) - 1,
            "near_twins": [self._near_twin(self._exam.rows[other], answer) for other in near[:_MOST_NEAR_TWINS]],
            "points": _points_to_offer(answer["max_points"], marks),
            "comments": [comment for comment, _ in comments.most_common(_MOST_COMMENTS)],
            "marks": self._marks(answer),
        }

    def _near_twin(self, other: Row, answer: Row) -> Row:
        """Each of its words, and whether it differs. A gap stands for words that it lacks, such as a "not"."""
        own, words, pieces = answer["answer"].casefold().split(), other["answer"].split(), []
        for change, _, _, start, end in SequenceMatcher(None, own, list(map(str.casefold, words))).get_opcodes():
            pieces.append({"text": " ".join(words[start:end]) or "[…]", "differs": change != "equal"})
        return {"key": other["key"], "pieces": pieces}

    def _entry(self, answer: Row) -> Row:
        group, marks = self._exam.group_of_key.get(answer["key"]), self._marks(answer)
        entry = {name: answer[name] for name in ("key", "question_id", "answer", "attempt")}
        entry |= {"student": self._name(answer), "marks": marks, "second_look": self._stored.needs_second_look(answer)}
        entry["question_name"] = question_name(answer)
        if marks or group in self._stored.asked_groups:
            return entry
        if group is None or self._marking.is_marked[group]:
            return entry | {"guess": {"grade": self._grade_of(answer), "leans_on": [], "phrase": None, "doubt": None}}
        ((leans_on, phrase),) = self._marking.adapted.reasons(np.array([group]))
        guess = {
            "grade": self._grade_of(answer),
            "doubt": float(self._marking.guesses.doubts[group]),
            "phrase": phrase and self._exam.rows[group]["answer"][phrase.start : phrase.end],
            "leans_on": [
                {"answer": self._exam.rows[other]["answer"], "grade": self._shown(self._of_group(other), answer)}
                for other in leans_on
            ],
        }
        return entry | {"guess": guess}

    def _marks(self, answer: Row) -> list[Row]:
        marks = [
            {
                "grade": self._shown(self._exam.judge.grade_of_correction(row), answer),
                "marker": row["marker"] or row["source"],
                "at": row["marked_at"] and row["marked_at"].isoformat(),
                "comment": row["comment"],
            }
            for row in self._stored.marks_of(answer)
        ]
        if answer["label"] and not marks:
            return [{"grade": self._shown(self._exam.given_grade(answer), answer), "marker": "the input file"}]
        return marks

    def _grade_of(self, answer: Row) -> str:
        if marks := self._marks(answer):
            return str(marks[0]["grade"])
        group = self._exam.group_of_key.get(answer["key"])
        return self._shown(self._exam.judge.labels[0] if group is None else self._of_group(group), answer)

    def _of_group(self, group: int) -> Grade:
        return self._marking.adapted.learner.grades[self._marking.given[group]]

    def _shown(self, grade: Grade, answer: Row) -> str:
        points = f"{round(grade.credit * answer['max_points'], 4):g} of {answer['max_points']:g}"
        if grade not in self._exam.judge.labels:
            return points
        return grade.label if answer["max_points"] == 1 else f"{grade.label}, {points}"

    def _name(self, answer: Row) -> str:
        return self._students.get(answer["student_id"], {}).get("name") or answer["student_id"] or ""

    def _known_as(self, answer: Row) -> str:
        student = self._students.get(answer["student_id"], {})
        names = [answer["student_id"], *map(student.get, ("name", "email", "sis_id"))]
        return " ".join(filter(None, names)).casefold()


def _points_to_offer(maximum: float, marks: list[Row]) -> list[float]:
    """Those between nothing and all: what has been given out of this maximum, and then whole points."""
    given = Counter(row["score"] for row in marks if row["max_score"] == maximum and row["score"] is not None)
    whole = range(1, math.ceil(maximum)) if maximum <= _MOST_BUTTONS else ()
    offered = dict.fromkeys([*(points for points, _ in given.most_common()), *whole])
    return sorted([points for points in offered if 0 < points < maximum][:_MOST_BUTTONS])
