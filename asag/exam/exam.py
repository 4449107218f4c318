"""An exam's answers in groups of twins, which are marked once and always share a grade."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from asag.data.names import question_name
from asag.data.peers import Peers
from asag.draws import digest
from asag.errors import InputError
from asag.exam.gradebook.marks import Mark
from asag.exam.grades import Grade, Judge
from asag.review.safeguards import safeguard_reasons
from asag.runs.database import connect, rows
from asag.scale import Scale
from asag.tables import EARLIER_MARKS, Row

# The learner keeps a number for each pair of an answer and a mark.
MOST_ANSWERS = 20_000

_ANSWERS = """
    SELECT answer_id, key, question_id, question, "references", answer, student_id, attempt, max_points, label,
           if(label IS NULL, NULL, score / max_score * max_points) AS score
    FROM answers JOIN final_grades USING (answer_id) ORDER BY answer_id
"""
_FORMULA = re.compile(r"[=<>+*/^]")
_WORD = r"[^\W\d]{2}"
# Only what plainly belongs to a sentence. Any other sign may carry meaning, as in -x, [0,1), f'(x) or Cl-.
_OF_A_SENTENCE = re.compile(
    rf"""
    [.,;:?…]+ !* (?= ["”’')]* (?:\ |$) | {_WORD}) | (?<={_WORD}) !+ (?!\S) | ["“”„«»]
    | (?<=[^\W\d]) ['’] (?=[^\W\d]) | (?<!\S) ['‘] (?={_WORD}) | (?<={_WORD}) ['’] (?!\w)
    """,
    re.VERBOSE,
)
_OF_PROSE = re.compile(rf"(?<={_WORD}) *-+ *(?={_WORD})|(?<!\S)\( *(?={_WORD})|(?<={_WORD}) *\)!*")


def plain_text(answer: str) -> str:
    """Without case, spacing and punctuation, except where they may change the meaning."""
    text = re.sub("[‐‑–—−]", "-", " ".join(unicodedata.normalize("NFC", answer).casefold().split()))
    text = _OF_A_SENTENCE.sub(" ", text)
    text = text if _FORMULA.search(text) else _OF_PROSE.sub(" ", text)
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(text.split()))


def twins_of(row: Row) -> str:
    return digest(row["question_id"], plain_text(row["answer"]) if row["answer"].strip() else None)


def require_size(answers: int) -> None:
    if answers > MOST_ANSWERS:
        raise InputError(
            f"Marking takes up to {MOST_ANSWERS:,} answers, and these are {answers:,}. Mark some questions at a time."
        )


class Exam:
    """Groups are numbered. Blank answers are in none, and each mark of an earlier exam is a group of size 0.

    `rows` has one answer for each group. `given` are the marks that came with the answers, or from earlier.
    """

    def __init__(self, answers: pa.Table, scale: Scale, earlier: pa.Table | None = None) -> None:
        require_size(len(answers))
        self.table, self.judge = answers, Judge(scale)
        with connect({"answers": answers}) as database:
            self.answers = {row["answer_id"]: row for row in rows(database, _ANSWERS)}
            [(self.fingerprint,)] = database.sql("FROM exam_fingerprint").fetchall()
        twins = defaultdict(list)
        for row in self.answers.values():
            row["twins"] = twins_of(row)
            if row["answer"].strip():
                twins[row["twins"]].append(row)
        if not twins:
            raise InputError("There is nothing to mark: no answer has any text.")
        self.group_of = {name: group for group, name in enumerate(twins)}
        self.group_of_key = {row["key"]: group for group, alike in enumerate(twins.values()) for row in alike}
        self.members: list[list[Row]] = list(twins.values())
        self.rows = [first for first, *_ in self.members]
        self.given: dict[int, Grade] = {}
        for row in self._asked_again(EARLIER_MARKS.empty_table() if earlier is None else earlier):
            self.given[len(self.rows)] = Grade(row["label"], row["credit"])
            self.rows.append(row)
            self.members.append([])
        for group, members in enumerate(self.members):
            for row in (row for row in members if row["label"]):
                self.given[group] = self.given_grade(row)
        self.sizes = np.array(list(map(len, self.members)))
        self.maxima = np.array([row["max_points"] for row in self.rows])

    @cached_property
    def students(self) -> sparse.csc_array:
        """The points that each student, as a row, can earn in each group."""
        named = [row for row in self.answers.values() if row["student_id"] is not None]
        students = {name: place for place, name in enumerate(dict.fromkeys(row["student_id"] for row in named))}
        written = [row for row in named if row["key"] in self.group_of_key]
        places = [students[row["student_id"]] for row in written], [self.group_of_key[row["key"]] for row in written]
        points = np.array([row["max_points"] for row in written])
        return sparse.csc_array((points, np.array(places, int)), (len(students), len(self.rows)))

    def given_grade(self, answer: Row) -> Grade:
        """Of an answer that came with a label."""
        return self.judge.grade_of(Mark(answer["label"], answer["score"]), answer["max_points"])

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
            by_words[plain_text(row["question"] or "")].append(row)
        marks = earlier.to_pylist()
        contexts = defaultdict(set)
        for mark in marks:
            contexts[plain_text(mark["question"] or "")].add(tuple(mark["references"]))
        found = []
        for mark in marks:
            words = plain_text(mark["question"] or "")
            is_plain = words and len(by_words[words]) == len(contexts[words]) == 1
            same = [row for row in by_words[words] if is_plain or row["references"] == mark["references"]]
            own = {name: mark[name] for name in ("answer", "label", "credit")}
            found += [row | own | {"answer_id": None, "key": None} for row in same[:1]]
        return found
