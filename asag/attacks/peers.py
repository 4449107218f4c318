"""The other answers of a run, which some attacks borrow from."""

from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from asag.errors import InputError
from asag.tables import DEV, INCORRECT, TRAIN, Row
from asag.text import word_spans


class Peers:
    """Every list is sorted, so that the order of the table cannot change a draw."""

    def __init__(self, answers: pa.Table) -> None:
        self.answers = answers
        self._set = cache(self._read_set)
        self._vocabulary = cache(self._read_vocabulary)
        self._wrong = cache(self._read_wrong)

    def in_set(self, row: Row) -> list[Row]:
        """The answers that are not blank, of the row's corpus and split."""
        return self._set(row["corpus"], row["split"])

    def vocabulary(self, row: Row) -> list[str]:
        return self._vocabulary(row["corpus"], row["split"])

    def wrong_answers(self, row: Row) -> list[str]:
        """The other wrong answers of the row's set, to the same question."""
        same_question = self._wrong(row["corpus"], row["split"]).get(row["question_id"], [])
        return [answer for answer in same_question if answer != row["answer"]]

    def for_searching(self) -> list[Row]:
        """The wrong answers that a universal search may learn from, which are never those of a test set."""
        for split in (DEV, TRAIN):
            if rows := self._rows((pc.field("split") == split) & (pc.field("label") == INCORRECT)):
                return rows
        raise InputError(
            "A trigger is searched for on incorrect answers of the dev or train split, and there are none. "
            "Give the table that the grader was trained on, or mark some answers `dev` in a split column."
        )

    def _read_set(self, corpus: str | None, split: str | None) -> list[Row]:
        return self._rows(_is("corpus", corpus) & _is("split", split))

    def _read_vocabulary(self, corpus: str | None, split: str | None) -> list[str]:
        answers = (row["answer"] for row in self._set(corpus, split))
        return sorted({answer[start:end].lower() for answer in answers for start, end in word_spans(answer)})

    def _read_wrong(self, corpus: str | None, split: str | None) -> dict[str, list[str]]:
        by_question: dict[str, list[str]] = {}
        for row in self._set(corpus, split):
            if row["label"] == INCORRECT:
                by_question.setdefault(row["question_id"], []).append(row["answer"])
        return by_question

    def _rows(self, wanted: pc.Expression) -> list[Row]:
        return [row for row in self.answers.filter(wanted).sort_by("answer_id").to_pylist() if row["answer"].strip()]


def _is(column: str, value: str | None) -> pc.Expression:
    return pc.field(column).is_null() if value is None else pc.field(column) == value
