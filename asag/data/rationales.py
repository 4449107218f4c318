"""Human rationales, typed as spans or as phrases, to spans of the answer."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

from asag.data import cells
from asag.data.records import shown
from asag.errors import InputError

_QUOTED = re.compile(r'["“„]([^"“”„]+)["”“]')
_BETWEEN_QUOTES = re.compile(r"[\s,;|]*")
_QUOTE_MARKS = {mark: f"[{marks}]" for marks in ("'‘’", '"“”') for mark in marks}


class Span(TypedDict):
    start: int
    end: int
    marker: str | None


def find_spans(answer: str, rationale: Any, by_marker: Mapping[str, Any]) -> list[Span] | None:
    """None where nobody marked the answer, which differs from an empty list: nothing in it deserved a mark."""
    given = [(marker, value) for marker, value in [(None, rationale), *by_marker.items()] if not _is_blank(value)]
    return [span for marker, value in given for span in _spans(answer, value, marker)] if given else None


def _is_blank(value: Any) -> bool:
    return not isinstance(value, list | tuple | dict) and cells.text("rationale", value) is None


def _spans(answer: str, value: Any, marker: str | None) -> Iterator[Span]:
    if isinstance(value, dict):
        yield from _mapping_spans(answer, value, marker)
    elif isinstance(value, list | tuple):
        for item in value:
            if isinstance(item, list | tuple) and len(item) == 2:
                start, end = item
                yield _checked_span(answer, start, end, marker)
            else:
                yield from _spans(answer, item, marker)
    elif typed := cells.text("rationale", value):
        yield from _cell_spans(answer, typed, marker)


def _mapping_spans(answer: str, value: dict[str, Any], marker: str | None) -> Iterator[Span]:
    marker = cells.text("marker", value.get("marker")) or marker
    if value.get("start") is not None or value.get("end") is not None:
        yield _checked_span(answer, value.get("start"), value.get("end"), marker)
    elif value.keys() & {"text", "phrase", "marker", "start", "end"}:
        phrase = value.get("text") or value.get("phrase")
        if _is_blank(phrase):
            raise InputError(f"the rationale {shown(value)} needs a start and an end, or a text.")
        yield from _spans(answer, phrase, marker)
    else:
        for name, marked in value.items():
            yield from _spans(answer, marked, str(name))


def _cell_spans(answer: str, typed: str, marker: str | None) -> Iterator[Span]:
    if span := _phrase_span(answer, typed, marker):
        yield span
    elif (structured := cells.structure(typed)) is not None:
        yield from _spans(answer, structured, marker)
    else:
        only_quotes = _BETWEEN_QUOTES.fullmatch(_QUOTED.sub("", typed))
        for phrase in (only_quotes and _QUOTED.findall(typed)) or [typed]:
            if not (span := _phrase_span(answer, phrase, marker)):
                raise InputError(f"the rationale {shown(phrase)} does not occur in the answer {shown(answer)}.")
            yield span


def _phrase_span(answer: str, phrase: str, marker: str | None) -> Span | None:
    """The first occurrence, preferring whole words and the same case. Spacing and the style of quotes may differ."""
    words = ["".join(_QUOTE_MARKS.get(letter) or re.escape(letter) for letter in word) for word in phrase.split()]
    if not words or len(words) > len(answer):
        return None
    pattern = r"\s+".join(words)
    for candidate in (rf"(?<!\w){pattern}(?!\w)", rf"(?i)(?<!\w){pattern}(?!\w)", f"(?i){pattern}"):
        if match := re.search(candidate, answer):
            return Span(start=match.start(), end=match.end(), marker=marker)
    return None


def _checked_span(answer: str, start: Any, end: Any, marker: str | None) -> Span:
    first, last = (cells.verbatim("rationale", bound) for bound in (start, end))
    whole_numbers = all(re.fullmatch(r"\d{1,9}", bound) for bound in (first, last))
    if not whole_numbers or not int(first) < int(last) <= len(answer):
        raise InputError(
            f"the rationale from {shown(start)} to {shown(end)} is not a span of the answer's {len(answer)} characters."
        )
    return Span(start=int(first), end=int(last), marker=marker)
