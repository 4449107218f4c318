"""The part of an answer that bears on a criterion, by the words that they share."""

from collections.abc import Callable
from functools import lru_cache

from asag.text.clauses import clause_spans
from asag.text.content import stems
from asag.text.sentences import sentence_spans
from asag.text.spans import Span

# Beside the best sentence's share of the criterion's words, or the best clause's beside its sentence's.
_BEARS_ON_IT, _SAYS_IT_ALL = 0.4, 0.99


def passage_for(answer: str, criterion: str) -> str:
    """From the first sentence that bears on it to the last. Without any, the whole answer."""
    scored = _scored(answer, criterion, sentence_spans)
    best = max((score for score, _ in scored), default=0)
    spans = [span for score, span in scored if score >= _BEARS_ON_IT * best]
    return answer[spans[0].start : spans[-1].end] if best and len(spans) < len(scored) else answer


def evidence_for(answer: str, criterion: str) -> Span | None:
    """The best sentence, or one clause of it that shares as much. With no shared word, all that was written."""
    if not (scored := _scored(answer, criterion, sentence_spans)):
        return None
    best, sentence = max(scored, key=lambda it: it[0])
    if not best:
        return Span(scored[0][1].start, scored[-1][1].end)
    inside = (it for it in _scored(answer, criterion, clause_spans) if sentence.start <= it[1].start < sentence.end)
    return next((clause for score, clause in inside if score >= _SAYS_IT_ALL * best), sentence)


def _scored(answer: str, criterion: str, cut: Callable[[str], list[Span]]) -> list[tuple[float, Span]]:
    wanted = stems(criterion)
    return [(len(wanted & said), span) for span, said in _parts(answer, cut)]


@lru_cache(maxsize=8192)
def _parts(answer: str, cut: Callable[[str], list[Span]]) -> list[tuple[Span, frozenset[str]]]:
    return [(span, stems(answer[span.start : span.end])) for span in cut(answer)]
