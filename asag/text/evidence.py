"""The part of an answer that bears on a criterion, by the words that they share. Weights suit training answers."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from asag.text.clauses import clause_spans
from asag.text.content import stem, stems
from asag.text.sentences import sentence_spans
from asag.text.spans import Span
from asag.text.words import lowered_words

# Beside the best sentence's count of the criterion's terms.
_BEARS_ON_IT = 0.4
# Beside a term that is shared.
_A_STOP_WORD, _A_PAIR_OF_WORDS = 0.3, 0.5
# A sentence counts for less if it is long, or fits another criterion.
_AGAINST_LENGTH, _AGAINST_A_RIVAL = 0.3, 0.5


def passage_for(answer: str, criterion: str) -> str:
    """From the first sentence that bears on it to the last. Without any, the whole answer."""
    sentences = _sentences(answer)
    shared = [len(stems(criterion) & stems(answer[start:end])) for start, end in sentences]
    spans = [span for span, count in zip(sentences, shared, strict=True) if count >= _BEARS_ON_IT * max(shared)]
    return answer[spans[0].start : spans[-1].end] if len(spans) < len(sentences) else answer


def evidence_for(answer: str, criteria: Sequence[str]) -> list[Span | None]:
    """For each, the best sentence, or a clause of it with all the same terms. With no shared term, the whole answer."""
    if not (sentences := _sentences(answer)):
        return [None] * len(criteria)
    texts = [answer[start:end] for start, end in sentences]
    fits, found = np.array([[_fit(text, criterion) for text in texts] for criterion in criteria]), list[Span | None]()
    for place, criterion in enumerate(criteria):
        shared = [stems(criterion) & stems(text) for text in texts]
        scores = fits[place] - _AGAINST_A_RIVAL * np.delete(fits, place, 0).max(0, initial=0)
        best = int(np.where(list(map(bool, shared)), scores, -np.inf).argmax())
        start, end = sentences[best] if shared[best] else (sentences[0].start, sentences[-1].end)
        clauses = (it for it in _clauses(answer) if shared[best] and start <= it.start < end)
        found.append(next((it for it in clauses if shared[best] <= stems(answer[slice(*it)])), Span(start, end)))
    return found


def _fit(sentence: str, criterion: str) -> float:
    said, wanted = _features(sentence), _features(criterion)
    shared = sum(weight for feature, weight in wanted.items() if feature in said)
    return shared and shared / sum(said.values()) ** _AGAINST_LENGTH / sum(wanted.values()) ** 0.5


@lru_cache(maxsize=4096)
def _features(text: str) -> dict[object, float]:
    words = lowered_words(text)
    pairs = pairwise(stem(word) or word for word in words)
    return dict.fromkeys(pairs, _A_PAIR_OF_WORDS) | {stem(it) or it: 1 if stem(it) else _A_STOP_WORD for it in words}


# Each answer is asked about once for each criterion.
_sentences, _clauses = (lru_cache(maxsize=16)(cut) for cut in (sentence_spans, clause_spans))
