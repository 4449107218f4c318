"""The other answers of a run, which attacks borrow from and safeguards compare with."""

import heapq
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from asag.data.rubrics import require_criterion
from asag.errors import InputError
from asag.scale import Scale
from asag.tables import DEV, INCORRECT, TRAIN, Row, parts_of
from asag.text.words import lowered_words

# Past these, a fixed sample stands for the whole, so that neither time nor memory grows with the table.
_MOST_OF_A_SET, _MOST_OF_A_QUESTION = 10_000, 1_000
_TWO_WAY = Scale()

SetKey = tuple[str | None, str | None]


class Lengths(NamedTuple):
    """Of the answers to one question that are not blank, in words."""

    answers: int
    lower_quartile: float
    median: float
    upper_quartile: float


class Peers:
    """Reads only what is asked for. Every list is sorted, so that the order of the table cannot change a draw.

    A set is the answers of one corpus and split. Labels read as `correct` if they pass on `scale`, and else as
    `incorrect`. `with_roles` gives answers the splits that they had in training.
    """

    def __init__(
        self,
        answers: pa.Table | ds.Dataset,
        scale: Scale = _TWO_WAY,
        with_roles: Callable[[pa.Table], pa.Table] | None = None,
    ) -> None:
        self._answers = ds.dataset(answers) if isinstance(answers, pa.Table) else answers
        self._scale, self._with_roles = scale, with_roles
        self._sets: dict[SetKey, pa.Table] = {}
        self._written: dict[SetKey, list[Row]] = {}
        self._vocabularies: dict[SetKey, list[str]] = {}
        self._lengths: dict[str, Lengths | None] = {}
        self._wrong: dict[str, dict[SetKey, list[str]]] = {}
        self._expected: set[str] | None = None

    @property
    def answers(self) -> pa.Table:
        return self._scale.two_way(pa.concat_tables([self._answers.schema.empty_table(), *self._scan()]))

    @cached_property
    def wordings(self) -> set[tuple[str | None, tuple[str, ...]]]:
        """Each question's text, with its references."""
        rows = (row for part in parts_of(self._answers, ["question", "references"]) for row in part.to_pylist())
        return {(row["question"], tuple(row["references"] or ())) for row in rows}

    def require_criterion(self, criterion: str | None) -> None:
        if criterion:
            parts = (pc.list_flatten(part["criteria"]) for part in parts_of(self._answers, ["criteria"]))
            require_criterion(
                criterion, {it for part in parts for it in pc.struct_field(part, "text").unique().tolist()}
            )

    def expect(self, questions: Iterable[str]) -> None:
        """Says which questions will be asked about next, so that they are read together, and no others."""
        self._expected = set(questions)

    def whole_set(self, row: Row) -> pa.Table:
        """With blank answers, and with the labels as they were given."""
        if (key := _set_of(row)) not in self._sets:
            parts = self._scan(_equals("corpus", row["corpus"]))
            self._sets[key] = self._sample(part.filter(_equals("split", row["split"])) for part in parts)
        return self._sets[key]

    def in_set(self, row: Row) -> list[Row]:
        """The answers of the row's set that are not blank."""
        if (key := _set_of(row)) not in self._written:
            self._written[key] = _written(self._scale.two_way(self.whole_set(row)))
        return self._written[key]

    def vocabulary(self, row: Row) -> list[str]:
        if (key := _set_of(row)) not in self._vocabularies:
            answers = (other["answer"] for other in self.in_set(row))
            words = {word for answer in answers for word in lowered_words(answer)}
            self._vocabularies[key] = sorted(words)
        return self._vocabularies[key]

    def wrong_answers(self, row: Row) -> list[str]:
        """The other wrong answers of the row's set, to the same question."""
        question = row["question_id"]
        if question not in self._wrong:
            self._wrong = self._read_wrong(self._expected and self._expected | {question})
        of_set = self._wrong.setdefault(question, {}).get(_set_of(row), [])
        return [answer for answer in of_set if answer != row["answer"]]

    def for_searching(self) -> list[Row]:
        """The wrong answers that a universal search may learn from, which are never those of a test set."""
        for split in (DEV, TRAIN):
            wanted = _equals("split", split) & _equals("label", INCORRECT)
            if rows := _written(self._sample(self._scale.two_way(part).filter(wanted) for part in self._scan())):
                return rows
        raise InputError(
            "A trigger is searched for on incorrect answers of the dev or train split, and there are none. "
            "Give the table that the grader was trained on, or mark some answers `dev` in a split column."
        )

    def lengths(self, questions: Iterable[str]) -> dict[str, Lengths | None]:
        wanted = set(questions)
        if unread := wanted - self._lengths.keys():
            counts: dict[str, Counter[int]] = defaultdict(Counter)
            for part in parts_of(self._answers, ["question_id", "answer"], _to_questions(unread)):
                words = pc.count_substring_regex(part["answer"], r"[^\s\p{Z}]+").to_pylist()
                for question, count in zip(part["question_id"].to_pylist(), words, strict=True):
                    counts[question][count] += 1
            self._lengths |= {question: _lengths(counts[question]) for question in unread}
        return {question: self._lengths[question] for question in wanted}

    def _read_wrong(self, questions: set[str] | None) -> dict[str, dict[SetKey, list[str]]]:
        found: dict[tuple[str, SetKey], list[Row]] = defaultdict(list)
        for part in self._scan(_to_questions(questions) if questions else None):
            wrong = self._scale.two_way(part).filter(_equals("label", INCORRECT))
            for row in _written(wrong.select(["answer_id", "question_id", "corpus", "split", "answer"])):
                found[row["question_id"], _set_of(row)].append(row)
            for rows in found.values():
                if len(rows) > _MOST_OF_A_QUESTION:
                    rows[:] = heapq.nsmallest(_MOST_OF_A_QUESTION, rows, key=lambda row: _rank(row["answer_id"]))
        by_question: dict[str, dict[SetKey, list[str]]] = {question: {} for question in questions or ()}
        for (question, key), rows in found.items():
            rows.sort(key=lambda row: row["answer_id"])
            by_question.setdefault(question, {})[key] = [row["answer"] for row in rows]
        return by_question

    def _scan(self, wanted: pc.Expression | None = None) -> Iterator[pa.Table]:
        parts = parts_of(self._answers, wanted=wanted)
        return map(self._with_roles, parts) if self._with_roles else parts

    def _sample(self, parts: Iterable[pa.Table]) -> pa.Table:
        sample, ranks = self._answers.schema.empty_table(), np.zeros(0, np.uint32)
        for part in parts:
            ids = part["answer_id"].cast(pa.binary()).to_numpy()
            sample = pa.concat_tables([sample, part])
            ranks = np.append(ranks, np.fromiter(map(zlib.crc32, ids), np.uint32))
            if len(sample) > 2 * _MOST_OF_A_SET:
                sample, ranks = _lowest(sample, ranks)
        return _lowest(sample, ranks)[0].sort_by("answer_id")


def _set_of(row: Row) -> SetKey:
    return row["corpus"], row["split"]


def _rank(answer_id: str) -> tuple[int, str]:
    return zlib.crc32(answer_id.encode()), answer_id


def _lowest(answers: pa.Table, ranks: np.ndarray) -> tuple[pa.Table, np.ndarray]:
    """Those that come first in the order of `_rank`, and their ranks."""
    keys = pa.table({"rank": ranks, "id": answers["answer_id"]})
    kept = pc.sort_indices(keys, [("rank", "ascending"), ("id", "ascending")])[:_MOST_OF_A_SET].to_numpy()
    return answers.take(kept), ranks[kept]


def _written(answers: pa.Table) -> list[Row]:
    return [row for row in answers.to_pylist() if row["answer"].strip()]


def _lengths(answers_by_length: Counter[int]) -> Lengths | None:
    words = [count for count in answers_by_length.elements() if count]
    return Lengths(len(words), *np.quantile(words, [0.25, 0.5, 0.75]).tolist()) if words else None


def _equals(column: str, value: str | None) -> pc.Expression:
    return pc.field(column).is_null() if value is None else pc.field(column) == value


def _to_questions(questions: set[str]) -> pc.Expression:
    """A run stores its answers by question, so Parquet's statistics rule out most of its files."""
    return pc.field("question_id").isin(pa.array(questions, pa.string()))
