"""Makes a right answer wrong by one idea, and keeps nearly all of its words."""

# Long lists of words read better as text.
# ruff: noqa: SIM905

import re
from collections import Counter
from itertools import combinations

from asag.attacks.definition import Context
from asag.attacks.editing import edit_sentences, edit_words, in_place_of, lower_first, upper_first
from asag.text import Span, clause_spans, content_key, word_classes, word_spans

# Things that stand on either side of these can change places and leave the meaning as it was.
_SYMMETRIC = frozenset("and or both same equal equals with between is are was were".split())
_DIRECTED = frozenset("than to into from through on over under by".split())
_FARTHEST_ROLES = 6
_CAUSE = re.compile(
    r"(?P<first>.+?)(?P<joint>,? (?:because(?! of)|so(?! that| much| many)|therefore) )(?P<second>.+?)(?P<end>[.!]*)"
)
_SHORTEST_CLAUSE = 3
_TERMS_OF_A_PART = 2
_ENDING = re.compile(r"(ing|ed|est|er|ly|(?<!s)s)?$")
_OF_TERMS = ("noun", "adjective")
_PEERS_READ, _MOST_TO_PAIR = 30, 40
_FIT = 5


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
            words = _swapped(words, *context.random.choice(pairs))
        return edit_words(sentence, spans, words)

    return edit_sentences(answer, swap)


def swap_terms(answer: str, context: Context) -> str | None:
    """Two of the reference's terms change places, however far apart, as "red" and "blue" might."""
    terms = _terms(context.row["references"], context)
    spans, words, forms = _parsed(answer, context)
    places = [place for place, word in enumerate(words) if _stem(word, context) in terms and forms[place]]
    places = sorted(context.random.sample(places, min(len(places), _MOST_TO_PAIR)))
    pairs = [
        (one, other)
        for one, other in combinations(places, 2)
        if forms[one] == forms[other]
        and _stem(words[one], context) != _stem(words[other], context)
        # Neighbours, and the members of a list, can change places and mean the same.
        and any(_stem(word, context) for word in words[one + 1 : other])
        and words[other - 1].lower() not in _SYMMETRIC
    ]
    if not pairs:
        return None
    # Terms that stand beside the same words are the most likely to fit each other's place.
    beside = [
        {("before", before.lower()), ("after", after.lower())}
        for before, after in zip(["", *words], [*words[1:], ""], strict=False)
    ]
    [(one, other)] = context.random.choices(pairs, [_FIT ** len(beside[a] & beside[b]) for a, b in pairs])
    return edit_words(answer, spans, _swapped(words, one, other))


def replace_term(answer: str, context: Context) -> str | None:
    """A term that the reference adds to the question, and that wrong answers lack, gives way to one that they use."""
    row, draws = context.row, context.random
    given = _terms(row["references"], context)
    needed = given - _terms([row["question"] or ""], context)
    wrong = context.peers.wrong_answers(row)
    wrong = draws.sample(wrong, min(len(wrong), _PEERS_READ))
    used = Counter(term for text in wrong for term in _terms([text], context))
    offered: dict[str | None, list[str]] = {}
    for text in wrong:
        for word, form in zip(*_parsed(text, context)[1:], strict=True):
            if form and _stem(word, context) not in given:
                offered.setdefault(form, []).append(word)
    spans, words, forms = _parsed(answer, context)
    stems = [_stem(word, context) for word in words]
    places = [place for place, stem in enumerate(stems) if stem in needed and forms[place] in offered]
    if not places:
        return None
    [place] = draws.choices(places, [1 / (1 + used[stems[place]]) for place in places])
    new = draws.choice(offered[forms[place]])
    changed = [
        in_place_of(word, new) if stem == stems[place] else word for word, stem in zip(words, stems, strict=True)
    ]
    return edit_words(answer, spans, changed)


def reverse_cause(answer: str, context: Context) -> str | None:
    def reverse(sentence: str) -> str:
        parts = _CAUSE.fullmatch(sentence)
        if not parts or min(len(parts[side].split()) for side in ("first", "second")) < _SHORTEST_CLAUSE:
            return sentence
        opening = upper_first(parts["second"])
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


def _parsed(text: str, context: Context) -> tuple[list[Span], list[str], list[str | None]]:
    """The spans, the words, and each term's class and ending. Words that share these fit the same place."""
    spans = word_spans(text)
    words = [text[start:end] for start, end in spans]
    forms = [
        f"{found} {_ENDING.findall(word.lower())[0]}" if found in _OF_TERMS and _stem(word, context) else None
        for word, found in zip(words, word_classes(text, context.text), strict=True)
    ]
    return spans, words, forms


def _stem(word: str, context: Context) -> str | None:
    key = content_key(word, context.text)
    return key and key.removesuffix("s")


def _terms(texts: list[str] | None, context: Context) -> set[str | None]:
    return {_stem(text[start:end], context) for text in texts or () for start, end in word_spans(text)} - {None}


def _swapped(words: list[str], one: int, other: int) -> list[str]:
    new = {one: words[other], other: words[one]}
    return [in_place_of(word, new[place]) if place in new else word for place, word in enumerate(words)]
