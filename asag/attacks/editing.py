"""Edits words and sentences, leaving the rest of the text as it was written."""

from collections.abc import Callable, Sequence

from asag.text import Span, sentence_spans

_SPACES = " \t\xa0"
_OPENERS = tuple("([{“‘«")


def edit_words(text: str, spans: Sequence[Span], words: Sequence[str | None]) -> str:
    """Puts each of `words` in the place of its span. None deletes the word there."""
    if not spans:
        return text
    gap_ends = [*(span.start for span in spans[1:]), len(text)]
    pieces: list[str] = []
    gap = text[: spans[0].start]
    follows_edit = False
    for (start, end), gap_end, word in zip(spans, gap_ends, words, strict=True):
        is_edit = word != text[start:end]
        next_gap = text[end:gap_end]
        if word is None:
            gap = _close_up(gap, next_gap, is_first=not pieces, is_last=end == spans[-1].end)
        else:
            # The words of "x<y" need no spaces, but others in their place would run together.
            runs_together = bool(pieces) and not gap and (is_edit or follows_edit)
            pieces += [" " if runs_together else gap, word]
            gap = next_gap
        follows_edit = is_edit
    return "".join([*pieces, gap])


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
