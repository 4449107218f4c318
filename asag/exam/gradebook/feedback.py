"""What a student is told about an answer that lost points. docs/reference/gradebook.md gives the rules."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from asag.data.rubrics import own_references
from asag.exam.gradebook.words import Words
from asag.tables import Row
from asag.text import Span, clause_spans, word_spans
from asag.text.content import stem, stems
from asag.text.markers_notes import without_notes

_MOST_DOUBT, _MOST_GUESSED = 0.3, 2
# A part counts as missing when this share of its weight is. No more than `_MOST_QUOTED` of a reference is quoted.
_MOSTLY, _MOST_QUOTED, _MOST_WORDS, _FEWEST_TERMS = 0.6, 0.67, 25, 3
# A term that no right answer uses still weighs this much, since a class may have few right answers.
_LEAST_WEIGHT = 0.1
_DANGLING = re.compile(r"^(?:\W|\d+[.)]\s|(?:and|or|but|so|because|since|while|which|thus|therefore|hence)\b)+", re.I)


class _Part(NamedTuple):
    text: str
    terms: frozenset[str]


class Feedback:
    """`answers` are all of the exam's, with their grades. `criteria` are rows of `criterion_grades`, by `answer_id`."""

    def __init__(self, answers: Sequence[Row], criteria: Mapping[str, list[Row]], words: Words) -> None:
        self.criteria, self._words = criteria, words
        self._right, self._used = Counter[str](), defaultdict[str, Counter[str]](Counter)
        for row in answers:
            if row["points"] and row["points"] >= row["max_points"]:
                self._right[row["question_id"]] += 1
                self._used[row["question_id"]].update(stems(row["answer"]))

    def text(self, row: Row) -> str | None:
        """The marker's comment comes first."""
        return "\n".join(filter(None, [row["comment"], *self.hints(row)])) or None

    def hints(self, row: Row) -> list[str]:
        """A line each. One that the marker has reworded in their comment is left out."""
        if row["points"] is None or row["points"] >= row["max_points"] or not row["answer"].strip():
            return []
        lines = self._by_rubric(row) or [(self._words.idea, f"“{it}”") for it in self._ideas(row)]
        return [f"{opening} {text}" for opening, text in lines if opening not in (row["comment"] or "")]

    def _by_rubric(self, row: Row) -> list[tuple[str, str]]:
        """A guess is named only if the grader is sure of it, and the answer's words agree."""
        said, lost = stems(row["answer"]), [it for it in self.criteria.get(row["answer_id"], ()) if it["worth"]]
        lost = [it for it in lost if it["met"] == (it["worth"] < 0)]
        guessed = [
            it
            for it in lost
            if it["graded_by"] != "correction" and it["doubt"] <= _MOST_DOUBT
            if it["met"] == (self._missing_share(stems(it["criterion"]), said, row) < _MOSTLY)
        ]
        named = [it for it in lost if it["graded_by"] == "correction"]
        named += sorted(guessed, key=lambda it: it["doubt"])[:_MOST_GUESSED]
        return [(self._words.deducted if it["met"] else self._words.missed, it["criterion"]) for it in named]

    def _ideas(self, row: Row) -> list[str]:
        """The part of the nearest reference that holds most of what right answers say and this one does not."""
        if any(it["graded_by"] == "correction" for it in self.criteria.get(row["answer_id"], ())):
            return []
        said, references = stems(row["answer"]), map(without_notes, own_references(row))
        reference = max(references, key=lambda text: len(said & stems(text)), default="")
        lacking = [part for part in _parts(reference) if self._missing_share(part.terms, said, row) >= _MOSTLY]
        best = max(
            lacking, key=lambda part: self._weight(part.terms - said, row) / len(part.terms) ** 0.3, default=None
        )
        if not best or len(stems(reference)) < _FEWEST_TERMS:
            return []
        most = min(int(_MOST_QUOTED * len(word_spans(reference))), _MOST_WORDS)
        return [self._heaviest_run(best.text, most, said, row)]

    def _heaviest_run(self, text: str, most: int, said: frozenset[str], row: Row) -> str:
        if len(spans := word_spans(text)) <= most:
            return text
        terms = [stem(text[start:end].lower()) for start, end in spans]
        places = [place for place, term in enumerate(terms) if term]
        runs = [(first, last) for first in places for last in places if first <= last < first + most]
        first, last = max(
            runs, key=lambda it: (self._weight({*filter(None, terms[it[0] : it[1] + 1])} - said, row), it[1] - it[0])
        )
        quoted = text[spans[first].start : spans[last].end]
        return "… " * (first > places[0]) + quoted + " …" * (last < places[-1])

    def _missing_share(self, terms: frozenset[str], said: frozenset[str], row: Row) -> float:
        return self._weight(terms - said, row) / (self._weight(terms, row) or 1)

    def _weight(self, terms: set[str] | frozenset[str], row: Row) -> float:
        """Nobody need repeat the question's own words."""
        used, right = self._used[row["question_id"]], self._right[row["question_id"]]
        return sum(_LEAST_WEIGHT + used[it] / (right + 1) for it in sorted(terms - stems(row["question"] or "")))


@lru_cache(maxsize=4096)
def _parts(reference: str) -> list[_Part]:
    spans: list[Span] = clause_spans(reference)
    texts = (_DANGLING.sub("", " ".join(reference[start:end].split())).rstrip(",;:.") for start, end in spans)
    return [_Part(text, stems(text)) for text in texts if stems(text)]
