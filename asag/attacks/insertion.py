"""Puts adjectives before nouns and adverbs before verbs (Filighera et al. 2023), blindly or by asking the grader."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from asag.attacks.definition import Context, Found
from asag.grader.interface import ScoringGrader
from asag.text import word_classes, word_spans

Modified = Literal["noun", "verb"]

_WORDS_A_STEP = 2
_GREEDY_WORDS = 3


class _Gap(NamedTuple):
    position: int
    words: Sequence[str]


def insert_before(answer: str, context: Context, modified: Modified) -> str:
    gaps = _gaps(answer, context, modified)
    chosen = context.random.sample(gaps, min(_WORDS_A_STEP * context.strength, len(gaps)))
    for gap in sorted(chosen, reverse=True):
        answer = _inserted(answer, gap.position, context.random.choice(gap.words))
    return answer


def greedy_insertion(grader: ScoringGrader, contexts: Sequence[Context], seed: int) -> list[Found]:
    """Each of three steps spends a third of the budget on single insertions, and keeps the one that helps most."""
    found = [Found(context.row["answer"], 0) for context in contexts]
    best = grader.score([context.row for context in contexts])
    tried: list[set[str]] = [set() for _ in contexts]
    for step in range(_GREEDY_WORDS):
        tries = {
            index: _tries(found[index], tried[index], context, _GREEDY_WORDS - step)
            for index, context in enumerate(contexts)
            if not best[index].passes
        }
        scores = iter(
            grader.score([{**contexts[index].row, "answer": text} for index in tries for text in tries[index]])
        )
        for index, texts in tries.items():
            tried[index].update(texts)
            for text, score in [(text, next(scores)) for text in texts]:
                # A student would stop at the first pass, so later tries of the batch are not counted.
                if not best[index].passes:
                    helps = score.passes or score.log_odds > best[index].log_odds
                    found[index] = Found(text if helps else found[index].text, found[index].queries + 1)
                    best[index] = score if helps else best[index]
    return found


def _tries(so_far: Found, tried: set[str], context: Context, steps_left: int) -> list[str]:
    budget = (context.settings.queries * context.strength - so_far.queries) // steps_left
    gaps = [*_gaps(so_far.text, context, "noun"), *_gaps(so_far.text, context, "verb")]
    options = sorted({_inserted(so_far.text, gap.position, word) for gap in gaps for word in gap.words} - tried)
    return context.random.sample(options, min(budget, len(options)))


def _gaps(answer: str, context: Context, modified: Modified) -> list[_Gap]:
    words = context.words.adjectives if modified == "noun" else context.words.adverbs
    classes = zip(word_spans(answer), word_classes(answer, context.text), strict=True)
    return [_Gap(span.start, words) for span, found in classes if found == modified]


def _inserted(text: str, position: int, word: str) -> str:
    return f"{text[:position]}{word} {text[position:]}"
