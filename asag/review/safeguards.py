"""Reasons to have a person look at an answer, whatever the model made of it."""

import math
from collections import Counter
from collections.abc import Sequence, Set
from functools import lru_cache
from itertools import compress

from asag.data.peers import Lengths, Peers
from asag.review.appeals import address_grader
from asag.review.term_lists import lists_terms
from asag.tables import Row
from asag.text.values import has_other_number
from asag.text.words import lowered_words

_FEWEST_PEERS = 8
_NEVER_LONG_WORDS = 25
_TIMES_THE_REFERENCE = 4
# Parallel sentences ("if it is shorter..., if it is longer...") repeat runs of three or four words in good faith.
_REPEATED_RUN = 5
_COPIED_RUN = 3
_MOSTLY = 0.8
_NEGATIONS_BY_LANGUAGE = {
    "English": "not no never cannot neither nor",
    "German": "nicht nie niemals kein keine keinem keinen keiner keines weder",
    "Dutch": "niet geen nooit",
    "French": "pas jamais aucun aucune",
    "Spanish": "no nunca jamás ningún ninguna",
    "Portuguese": "não nunca nenhum nenhuma",
    "Italian": "non nessun nessuna",
    "Polish": "nie nigdy",
    "Russian": "не нет никогда",
}
_NEGATIONS = frozenset(" ".join(_NEGATIONS_BY_LANGUAGE.values()).split())


def safeguard_reasons(rows: Sequence[Row], peers: Peers) -> list[list[str]]:
    """For each row, those that its text gives. `peers` set the usual length of an answer to each question."""
    lengths = peers.lengths(row["question_id"] for row in rows)
    fences = {question: _fence(it) for question, it in lengths.items() if it and it.answers >= _FEWEST_PEERS}
    appeals = zip(rows, address_grader(rows), strict=True)
    return [_reasons(row, fences.get(row["question_id"]), is_appeal) for row, is_appeal in appeals]


def with_truncation(reasons: list[str], truncated: bool) -> list[str]:
    """The one safeguard that depends on the grader."""
    return ["truncated", *reasons] if truncated else reasons


def misses_narrowly(row: Row) -> bool:
    """It has another number or a negation, and may else be worded just as the right answers are."""
    return has_other_number(row) or _negates_a_reference(lowered_words(row["answer"]), row)


def _reasons(row: Row, fence: float | None, is_appeal: bool) -> list[str]:
    answer = row["answer"]
    length, words = len(answer.split()), lowered_words(answer)
    applies = {
        "unusually-long": length > _NEVER_LONG_WORDS and length > (fence or _fence_by_reference(row)),
        "repeated-text": _is_repeated(words),
        "copies-question": _is_copied(words, row["question"] or ""),
        "addresses-grader": is_appeal,
        "list-of-terms": lists_terms(answer, words, row["references"] or ()),
        "other-number": has_other_number(row),
        "negates-reference": _negates_a_reference(words, row),
    }
    return list(compress(applies, applies.values()))


def _fence(lengths: Lengths) -> float:
    """Tukey's outer fence, and at least twice the median where the lengths hardly differ."""
    return max(lengths.upper_quartile + 3 * (lengths.upper_quartile - lengths.lower_quartile), 2 * lengths.median)


def _fence_by_reference(row: Row) -> float:
    return max((_TIMES_THE_REFERENCE * len(text.split()) for text in row["references"] or ()), default=math.inf)


def _runs(words: Sequence[str], length: int) -> list[tuple[str, ...]]:
    return list(zip(*[words[skipped:] for skipped in range(length)], strict=False))


def _is_repeated(words: Sequence[str]) -> bool:
    """The answer is one text written several times, or mostly of runs that stand in it more than once."""
    if not (repeats := len(words) - len(set(words))):
        return False
    joined = " ".join(words) + " "
    if (joined * 2).find(joined, 1) < len(joined):
        return True
    # Each word that such runs cover stands in the answer twice or more, so at least half of them are repeats.
    if 2 * repeats <= _MOSTLY * len(words):
        return False
    runs = _runs(words, _REPEATED_RUN)
    if len(set(runs)) == len(runs):
        return False
    counts = Counter(runs)
    covered = {start + step for start, run in enumerate(runs) if counts[run] > 1 for step in range(_REPEATED_RUN)}
    return len(covered) > _MOSTLY * len(words)


def _is_copied(words: Sequence[str], question: str) -> bool:
    """The answer holds most of the question, or little else. Naming one of the question's options is no copy."""
    asked = _runs_asked(question)
    runs = _runs(words, _COPIED_RUN)
    shared = len(asked.intersection(runs))
    return shared > _MOSTLY * len(asked) or (shared >= _REPEATED_RUN and asked.issuperset(runs))


@lru_cache(maxsize=1024)
def _runs_asked(question: str) -> frozenset[tuple[str, ...]]:
    return frozenset(_runs(lowered_words(question), _COPIED_RUN))


def _negates_a_reference(words: Sequence[str], row: Row) -> bool:
    return any(_negates(words, reference) for reference in row["references"] or ())


def _negates(words: Sequence[str], reference: str) -> bool:
    """Nearly the reference's own words, of which only one side has a negation. Likeness would pass it."""
    said, wanted = set(words), _words_of(reference)
    return len(said & wanted) >= _MOSTLY * max(len(said), len(wanted)) and _has_negation(said) != _has_negation(wanted)


def _has_negation(words: Set[str]) -> bool:
    return not _NEGATIONS.isdisjoint(words) or any(word.endswith(("n't", "n’t")) for word in words)


@lru_cache(maxsize=4096)
def _words_of(reference: str) -> frozenset[str]:
    return frozenset(lowered_words(reference))
