"""An exam's answers in groups of twins, which are the same text and so are marked once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from operator import itemgetter

import numpy as np
import pyarrow as pa
from scipy import sparse

from asag.data.names import in_natural_order, question_name
from asag.data.peers import Peers
from asag.errors import InputError
from asag.exam.grades import Grade, Judge
from asag.review.safeguards import safeguard_reasons
from asag.runs.database import connect
from asag.runs.keys import keyed_rows
from asag.scale import Scale
from asag.tables import EARLIER_MARKS, VERDICTS, Row

# The learner keeps a number for each pair of an answer and a mark.
MOST_ANSWERS = 20_000


def require_size(answers: int) -> None:
    if answers > MOST_ANSWERS:
        raise InputError(
            f"Marking takes up to {MOST_ANSWERS:,} answers, and these are {answers:,}. Mark some questions at a time."
        )


class Exam:
    """Groups are numbered. Blank answers are in none, and each mark of an earlier exam is a group of size 0.

    `rows` has one answer for each group. `given` are the earlier exam's marks. `keyed` are the answers as a ledger has
    them, under today's rubrics.
    """

    def __init__(
        self, answers: pa.Table, scale: Scale, earlier: pa.Table | None = None, keyed: Iterable[Row] = ()
    ) -> None:
        require_size(len(answers))
        self.table, self.judge = answers, Judge(scale)
        self.answers = {
            row["answer_id"]: row for row in sorted(keyed or keyed_rows(answers), key=itemgetter("answer_id"))
        }
        with connect({"answers": answers}) as database:
            [(self.fingerprint,)] = database.sql("FROM exam_fingerprint").fetchall()
        twins = defaultdict(list)
        for row in self.answers.values():
            if row["answer"].strip():
                twins[row["twins"]].append(row)
        if not twins:
            raise InputError("There is nothing to mark: no answer has any text.")
        self.group_of = {name: group for group, name in enumerate(twins)}
        self.group_of_key = {row["key"]: group for group, alike in enumerate(twins.values()) for row in alike}
        self.members: list[list[Row]] = list(twins.values())
        self.rows = [first for first, *_ in self.members]
        self.names = pa.table({name: [row[name] for row in self.rows] for name in ("twins", "question_key")})
        self.given: dict[int, Grade] = {}
        for row in self._asked_again(EARLIER_MARKS.empty_table() if earlier is None else earlier):
            self.given[len(self.rows)] = Grade(row["label"], row["credit"])
            self.rows.append(row)
            self.members.append([])
        self.sizes = np.array(list(map(len, self.members)))
        places = [row | {"group": self.group_of_key.get(row["key"], len(self.rows))} for row in self.answers.values()]
        self.place_of_key = {row["key"]: place for place, row in enumerate(places)}
        # A blank meets no criterion. Its verdicts follow those of the groups.
        blanks: list[Row] = [row for row in places if row["key"] not in self.group_of_key]
        unmet = {"met": False, "doubt": 0.0, "graded_by": "model"}
        self.unmet = pa.array([row["criteria"] and [it | unmet for it in row["criteria"]] for row in blanks], VERDICTS)
        for place, row in enumerate(blanks, len(self.rows)):
            row["verdicts"] = place
        columns = ("key", "twins", "group", "verdicts")
        self.places = pa.table({name: [row.get(name, row["group"]) for row in places] for name in columns})
        self.maxima = np.array([row["max_points"] for row in self.rows])
        self.question_ids = sorted({row["question_id"] for row in self.rows}, key=in_natural_order)
        numbers = {name: number for number, name in enumerate(self.question_ids)}
        self.questions = np.array([numbers[row["question_id"]] for row in self.rows])

    @cached_property
    def students(self) -> sparse.csc_array:
        """The points that each student, as a row, can earn in each group."""
        named = [row for row in self.answers.values() if row["student_id"] is not None]
        students = {name: place for place, name in enumerate(dict.fromkeys(row["student_id"] for row in named))}
        written = [row for row in named if row["key"] in self.group_of_key]
        places = [students[row["student_id"]] for row in written], [self.group_of_key[row["key"]] for row in written]
        points = np.array([row["max_points"] for row in written])
        return sparse.csc_array((points, np.array(places, int)), (len(students), len(self.rows)))

    def maxima_of(self, answers: Sequence[Row]) -> np.ndarray:
        """For further answers to the exam's questions."""
        maxima = {row["question_id"]: row["max_points"] for row in self.rows}
        if unknown := [row for row in answers if row["question_id"] not in maxima]:
            raise InputError(f"The question {question_name(unknown[0])} is not one of this exam's.")
        return np.array([maxima[row["question_id"]] for row in answers])

    def safeguards_of(self, answers: Sequence[Row]) -> list[list[str]]:
        return safeguard_reasons(answers, Peers(self.table))

    def answer(self, answer_id: str) -> Row:
        if answer_id not in self.answers:
            raise InputError(f"No answer of this exam has the id {answer_id!r}.")
        return self.answers[answer_id]

    def _asked_again(self, earlier: pa.Table) -> list[Row]:
        """A question is known by its words, and by its references too where several share those."""
        by_words = defaultdict(list)
        for row in {row["question_id"]: row for row in self.rows}.values():
            by_words[_words(row)].append(row)
        marks = earlier.to_pylist()
        contexts = defaultdict(set)
        for mark in marks:
            contexts[_words(mark)].add(tuple(mark["references"]))
        found = []
        for mark in marks:
            words = _words(mark)
            is_plain = words and len(by_words[words]) == len(contexts[words]) == 1
            same = [row for row in by_words[words] if is_plain or row["references"] == mark["references"]]
            own = {name: mark[name] for name in ("answer", "label", "credit")}
            found += [row | own | {"answer_id": None, "key": None} for row in same[:1]]
        return found


def _words(row: Row) -> str:
    return " ".join((row["question"] or "").casefold().split()).rstrip(".?:")
