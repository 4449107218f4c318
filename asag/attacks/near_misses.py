"""Makes a right answer wrong by one idea, and keeps nearly all of its words."""

# Long lists of words read better as text.
# ruff: noqa: SIM905

import re
from itertools import combinations

from asag.attacks.definition import Context
from asag.attacks.editing import edit_sentences, edit_words, in_case_of, lower_first
from asag.text import clause_spans, content_key, word_classes, word_spans

# Things that stand on either side of these can change places and leave the meaning as it was.
_SYMMETRIC = frozenset("and or both same equal equals with between is are was were".split())
_DIRECTED = frozenset("than to into from through on over under by".split())
_FARTHEST_ROLES = 6
_CAUSE = re.compile(
    r"(?P<first>.+?)(?P<joint>,? (?:because(?! of)|so(?! that| much| many)|therefore) )(?P<second>.+?)(?P<end>[.!]*)"
)
_SHORTEST_CLAUSE = 3
_TERMS_OF_A_PART = 2


def swap_roles(answer: str, context: Context) -> str | None:
    """Two of the reference's nouns, with a verb or a word of direction between them, change places."""
    terms = _terms(context.row["references"], context)

    def swap(sentence: str) -> str:
        spans, classes = word_spans(sentence), word_classes(sentence, context.text)
        words = [sentence[start:end] for start, end in spans]
        nouns = [
            place for place, word in enumerate(words) if classes[place] == "noun" and _stem(word, context) in terms
        ]
        pairs = []
        for one, other in combinations(nouns, 2):
            between = {word.lower() for word in words[one + 1 : other]}
            is_directed = between & _DIRECTED or "verb" in classes[one + 1 : other]
            is_mutual = between & _SYMMETRIC and "than" not in between
            differ = _stem(words[one], context) != _stem(words[other], context)
            if is_directed and differ and not is_mutual and other - one <= _FARTHEST_ROLES:
                pairs.append((one, other))
        if pairs:
            one, other = context.random.choice(pairs)
            words[one], words[other] = (_in_place_of(words[a], words[b]) for a, b in ((one, other), (other, one)))
        return edit_words(sentence, spans, words)

    return edit_sentences(answer, swap)


def reverse_cause(answer: str, context: Context) -> str | None:
    def reverse(sentence: str) -> str:
        parts = _CAUSE.fullmatch(sentence)
        if not parts or min(len(parts[side].split()) for side in ("first", "second")) < _SHORTEST_CLAUSE:
            return sentence
        opening = parts["second"][0].upper() + parts["second"][1:]
        return f"{opening}{parts['joint']}{lower_first(parts['first'])}{parts['end']}"

    return edit_sentences(answer, reverse)


def drop_part(answer: str, context: Context) -> str | None:
    """The answer ends before the clause that brings most of what the reference adds to the question."""
    row = context.row
    needed = _terms(row["references"], context) - _terms([row["question"] or ""], context)
    brought = {
        start: len(needed & _terms([answer[start:end]], context) - _terms([answer[:start]], context))
        for start, end in clause_spans(answer)
    }
    cut = max(brought, key=brought.__getitem__, default=0)
    kept = answer[:cut].rstrip(" \n,;.")
    return f"{kept}." if kept and brought[cut] >= _TERMS_OF_A_PART else None


def _stem(word: str, context: Context) -> str | None:
    key = content_key(word, context.text)
    return key and key.removesuffix("s")


def _terms(texts: list[str] | None, context: Context) -> set[str | None]:
    return {_stem(text[start:end], context) for text in texts or () for start, end in word_spans(text)} - {None}


def _in_place_of(old: str, new: str) -> str:
    return in_case_of(old, lower_first(new))
