"""What the gradebook says of an answer besides its grade: the words that decided it, and what it leaves out."""

from functools import lru_cache

from asag.tables import Row
from asag.text import Span, TextSettings, clause_spans, content_key
from asag.text.phrases import deciding_phrase
from asag.text.words import lowered_words

_TEXT = TextSettings()
# Enough to take "evaporates" and "evaporation" for one word.
_STEM = 5
_HINT, _GAP = "Compare with the model answer: ", " … "


def rationale(answer: str, explanation: Row | None) -> str | None:
    """The deciding sentences, or the deciding phrase of an answer that has only one."""
    if not explanation:
        return None
    words = [word for word in explanation["words"] or () if word["score"] is not None]
    if explanation["sentences"] == 1 and words:
        scores = [word["score"] if explanation["passes"] else -word["score"] for word in words]
        if phrase := deciding_phrase(answer, [Span(word["start"], word["end"]) for word in words], scores):
            return answer[phrase.start : phrase.end]
    return explanation["text"]


def feedback(row: Row) -> str | None:
    """The marker's comment, and for an answer that lost points, the parts of the reference that it lacks."""
    lacks: list[str] = []
    if row["points"] is not None and row["points"] < row["max_points"] and row["answer"].strip():
        lacks = _unmentioned(row["answer"], row["references"]) if row["omitted"] is None else row["omitted"]
    hint = _HINT + _GAP.join(lacks) if lacks and _HINT not in (row["comment"] or "") else None
    return "\n".join(filter(None, [row["comment"], hint])) or None


def without_hint(typed: str, references: list[str]) -> str:
    """What a person wrote in a cell of feedback. A hint that they have reworded is theirs."""
    before, opening, rest = typed.partition(_HINT)
    lines, quoted = (opening + rest).splitlines(), " ".join(" ".join(references).split())
    own = [
        it for it in lines if any(" ".join(part.split()) not in quoted for part in it.removeprefix(_HINT).split(_GAP))
    ]
    return (before + "\n".join(own)).strip()


def _unmentioned(answer: str, references: list[str] | None) -> list[str]:
    """The clauses of the nearest reference that have most of their content words missing from the answer."""
    said = _terms(answer)
    nearest = max(references or (), key=lambda reference: len(said & _terms(reference)), default="")
    return [clause for clause in _clauses(nearest) if 2 * len(_terms(clause) & said) < len(_terms(clause))]


@lru_cache(maxsize=4096)
def _clauses(reference: str) -> list[str]:
    return [reference[start:end] for start, end in clause_spans(reference)]


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(key[:_STEM] for word in lowered_words(text) if (key := content_key(word, _TEXT)))
