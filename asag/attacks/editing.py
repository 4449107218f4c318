"""Edits words and sentences, leaving the rest of the text as it was written."""

from collections.abc import Callable, Sequence

from asag.text import sentence_spans

_SPACES = " \t\xa0"
_OPENERS = tuple("([{“‘«")


def edit_words(text: str, spans: Sequence[tuple[int, int]], words: Sequence[str | None]) -> str:
    """Puts each of `words` in the place of its span. None deletes the word there."""
    pieces: list[str] = []
    position, left_over, last_word, last_start = 0, None, None, 0
    for (start, end), word in zip(spans, words, strict=True):
        gap = text[position:start]
        if left_over is not None:
            gap = _close_up(left_over, gap, is_first=not pieces, is_last=False)
        if word is None:
            left_over = gap
        else:
            # The words of "x<y" need no spaces, but others in their place would run together.
            if not gap and pieces and (word != text[start:end] or last_word != text[last_start:position]):
                gap = " "
            pieces.append(gap + word)
            left_over = None
        position, last_word, last_start = end, word, start
    rest = text[position:]
    pieces.append(rest if left_over is None else _close_up(left_over, rest, is_first=not pieces, is_last=True))
    return "".join(pieces)


def edit_sentences(text: str, edit: Callable[[str], str]) -> str | None:
    """None if the edit changes no sentence."""
    edited = text
    for start, end in reversed(sentence_spans(text)):
        edited = edited[:start] + edit(text[start:end]) + edited[end:]
    return None if edited == text else edited


def extend(text: str, additions: Sequence[str]) -> str:
    return " ".join([text, *additions] if text.strip() else additions)


def in_case_of(original: str, word: str) -> str:
    return word.capitalize() if original[:1].isupper() else word


def in_place_of(old: str, new: str) -> str:
    """For a word that may have opened a sentence where it stood before."""
    return in_case_of(old, lower_first(new))


def upper_first(text: str) -> str:
    return text[0].upper() + text[1:]


def lower_first(text: str) -> str:
    """For a sentence that now follows other words. "I", "B" and "DNA" keep their capitals."""
    return text[0].lower() + text[1:] if text[1:2].islower() else text


def _close_up(left: str, right: str, *, is_first: bool, is_last: bool) -> str:
    """Joins what stood on either side of a deleted word, dropping the space that the word needed."""
    if right.startswith(tuple(_SPACES)):
        needs_space = not (left[-1:].isspace() or left.endswith(_OPENERS) or (is_first and not left))
        return left + (right if needs_space else right.lstrip(_SPACES))
    leads_to_word = not is_last and not any(map(str.isspace, right))
    return (left if leads_to_word else left.rstrip(_SPACES)) + right
