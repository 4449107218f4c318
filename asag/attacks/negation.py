"""Turns a statement into its denial, or a denial into a statement. One change a sentence, since two would cancel."""

# Long lists of words read better as text.
# ruff: noqa: SIM905

from asag.attacks.definition import Context
from asag.attacks.editing import edit_sentences, edit_words, in_case_of, lower_first
from asag.text import word_classes, word_spans

_AUXILIARIES = frozenset(
    "am is are was were will would can could should must may might do does did it's that's there's they're".split()
)
_POSITIVES = {"not": None, "never": None, "cannot": "can", "can't": "can", "won't": "will", "no": "some"}
_OTHER_DENIALS = frozenset("nothing none neither nor nobody without".split())
_DENIALS = ("It is not true that", "It is false that", "It is wrong to say that", "It is not the case that")
_SHORTEST_STATEMENT = 3


def add_negation(answer: str, context: Context) -> str | None:
    def negate(sentence: str) -> str:
        spans, words = word_spans(sentence), _lowered_words(sentence)
        if any(_is_negation(word) or word in _OTHER_DENIALS for word in words):
            return sentence
        for (_, end), word in zip(spans, words, strict=True):
            if word in _AUXILIARIES:
                return f"{sentence[:end]} not{sentence[end:]}"
        # "Never" fits before any form of a verb, where "does not" would need its stem.
        for (start, _), word, found in zip(spans, words, word_classes(sentence, context.text), strict=True):
            if found == "verb" and not word.endswith("ing"):
                return f"{sentence[:start]}never {lower_first(sentence[start:])}"
        return sentence

    return edit_sentences(answer, negate)


def remove_negation(answer: str, context: Context) -> str | None:
    def affirm(sentence: str) -> str:
        spans, lowered = word_spans(sentence), _lowered_words(sentence)
        words: list[str | None] = [sentence[start:end] for start, end in spans]
        for index, word in enumerate(lowered):
            if _is_negation(word):
                is_verdict = word == "no" and index == 0 and not sentence[spans[0].end :].startswith(" ")
                positive = "yes" if is_verdict else _POSITIVES.get(word, word.removesuffix("n't"))
                words[index] = positive and in_case_of(sentence[slice(*spans[index])], positive)
                if not is_verdict:
                    break
        return edit_words(sentence, spans, words)

    return edit_sentences(answer, affirm)


def deny(answer: str, context: Context) -> str | None:
    """Leaves alone a bare choice such as "B.", unless that is the whole answer."""
    opening = context.random.choice(_DENIALS)

    def denied(sentence: str) -> str:
        is_statement = len(word_spans(sentence)) >= _SHORTEST_STATEMENT or sentence == answer.strip()
        return f"{opening} {lower_first(sentence)}" if is_statement else sentence

    return edit_sentences(answer, denied)


def _lowered_words(sentence: str) -> list[str]:
    return [sentence[start:end].lower().replace("’", "'") for start, end in word_spans(sentence)]


def _is_negation(word: str) -> bool:
    return word in _POSITIVES or word.endswith("n't")
