"""What the model reads beside an answer."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from asag.grader.settings import Inputs


def context_of(row: Mapping[str, Any], inputs: Inputs, nearest: int = 0) -> tuple[str, str]:
    """The question and the joined references: all, or the `nearest`. A row that lacks one falls back on the other."""
    references = row.get("references") or ()
    if nearest and len(references) > 1:
        references = _nearest_first(row["answer"], references)[:nearest]
    question, reference = row.get("question") or "", " ".join(references)
    if inputs == "reference" and reference:
        return "", reference
    if inputs == "question" and question:
        return question, ""
    return question, reference


def _nearest_first(answer: str, references: Sequence[str]) -> list[str]:
    said = _terms(answer)
    return sorted(references, key=lambda text: -len(said & _terms(text)) / (len(said | _terms(text)) or 1))


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[object]:
    """Words, and pairs of neighbours, which tell "A is in B's path" from "B is in A's path"."""
    words = re.findall(r"\w+", text.lower())
    return frozenset([*words, *pairwise(words)])
