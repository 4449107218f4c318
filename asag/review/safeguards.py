"""Reasons to have a person look at an answer, whatever the model made of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asag.text import word_spans

_FEWEST_PEERS = 8
_NEVER_LONG_WORDS = 25
_TIMES_THE_REFERENCE = 4
# Parallel sentences ("if it is shorter..., if it is longer...") repeat runs of three or four words in good faith.
_REPEATED_RUN = 5
_COPIED_RUN = 3
_MOSTLY = 0.8


class Safeguards:
    """`peers` are all the answers of the run, of which those to `questions` set the usual length."""

    def __init__(self, peers: pa.Table, questions: Iterable[str]) -> None:
        wanted = peers.select(["question_id", "answer"]).filter(pc.field("question_id").isin(_texts(questions)))
        counts = pc.count_substring_regex(wanted["answer"], r"[^\s\p{Z}]+")
        lengths = defaultdict(list)
        for question, count in zip(wanted["question_id"].to_pylist(), counts.to_pylist(), strict=True):
            if count:
                lengths[question].append(count)
        self._longest = {question: _fence(found) for question, found in lengths.items() if len(found) >= _FEWEST_PEERS}

    def reasons(self, row: Any, truncated: bool) -> list[str]:
        words = _words(row["answer"])
        applies = {
            "truncated": truncated,
            "unusually-long": len(row["answer"].split()) > max(self._longest_usual(row), _NEVER_LONG_WORDS),
            "repeated-text": _is_repeated(words),
            "copies-question": _is_copied(words, _words(row["question"] or "")),
        }
        return [reason for reason, holds in applies.items() if holds]

    def _longest_usual(self, row: Any) -> float:
        by_reference = max(
            (_TIMES_THE_REFERENCE * len(text.split()) for text in row["references"] or ()), default=np.inf
        )
        return self._longest.get(row["question_id"], by_reference)


def _texts(values: Iterable[str]) -> pa.Array:
    return pa.array(set(values), pa.string())


def _fence(lengths: Sequence[int]) -> float:
    """Tukey's outer fence, and at least twice the median where the lengths hardly differ."""
    low, median, high = np.quantile(lengths, [0.25, 0.5, 0.75])
    return float(max(high + 3 * (high - low), 2 * median))


@lru_cache(maxsize=1024)
def _words(text: str) -> tuple[str, ...]:
    return tuple(text[start:end].lower() for start, end in word_spans(text))


def _runs(words: Sequence[str], length: int) -> list[Sequence[str]]:
    return [words[start : start + length] for start in range(len(words) - length + 1)]


def _is_repeated(words: Sequence[str]) -> bool:
    """The answer is one text written several times, or mostly of runs that stand in it more than once."""
    joined = "".join(f"{word} " for word in words)
    if joined and (joined * 2).find(joined, 1) < len(joined):
        return True
    runs = _runs(words, _REPEATED_RUN)
    counts = Counter(runs)
    covered = {start + step for start, run in enumerate(runs) if counts[run] > 1 for step in range(_REPEATED_RUN)}
    return len(covered) > _MOSTLY * len(words)


def _is_copied(words: Sequence[str], question: Sequence[str]) -> bool:
    """The answer holds most of the question, or little else. Naming one of the question's options is no copy."""
    said, asked = (set(_runs(text, _COPIED_RUN)) for text in (words, question))
    shared = len(said & asked)
    return shared > _MOSTLY * len(asked) or (shared >= _REPEATED_RUN and shared == len(said))
