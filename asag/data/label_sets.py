"""A user's own labels, or SemEval's finer ones."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from asag.data.columns import plain
from asag.scale import TWO_WAY
from asag.tables import CORRECT, INCORRECT

_NAMED = {
    "2way": TWO_WAY,
    "3way": {INCORRECT: 0.0, "contradictory": 0.0, CORRECT: 1.0},
    "5way": {
        **dict.fromkeys(("non_domain", "irrelevant", "contradictory"), 0.0),
        "partially_correct_incomplete": 0.5,
        CORRECT: 1.0,
    },
}
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")


def label_credits(given: Any) -> dict[str, float]:
    """From a name, a list that runs from worst to best, or a mapping to credits. The result runs the same way."""
    if isinstance(given, str) and plain(given) in _NAMED:
        return _NAMED[plain(given)]
    if not isinstance(given, list | tuple | Mapping) or len(given) < 2:
        raise ValueError(
            f"list two or more labels from worst to best, as in [poor,fair,good], or give {', '.join(_NAMED)}"
        )
    if any(isinstance(label, bool) or label is None for label in given):
        raise ValueError("put quotes around labels such as yes, no and null")
    labels = [str(label).strip() for label in given]
    if len({label.casefold() for label in labels} - {""}) < len(labels):
        raise ValueError("a label is empty, or stands twice")
    credits = list(given.values()) if isinstance(given, Mapping) else [n / (len(given) - 1) for n in range(len(given))]
    if not all(isinstance(it, int | float) and 0 <= it <= 1 for it in credits) or len(set(credits)) < 2:
        raise ValueError("credits are shares of the marks, from 0 to 1, and not all alike")
    if CORRECT in labels and credits[labels.index(CORRECT)] < max(credits):
        raise ValueError("list the labels from worst to best")
    credit_of = dict(zip(labels, map(float, credits), strict=True))
    return {label: credit_of[label] for label in sorted(labels, key=lambda label: credit_of[label])}


def set_with(typed: str) -> str | None:
    """The name of the fullest set that has this label."""
    return next((name for name, labels in reversed(_NAMED.items()) if find_label(typed, labels)), None)


def find_label(typed: str, labels: Iterable[str]) -> str | None:
    """Whatever its case. Punctuation may differ too, unless it tells labels apart, as in A and A+."""
    for form in (_tidy, _without_separators):
        if len(found := [label for label in labels if form(label) == form(typed)]) == 1:
            return found[0]
    return None


def _tidy(label: str) -> str:
    whole = _WHOLE_NUMBER.fullmatch(label.strip())
    return whole[1] if whole else label.strip().casefold()


def _without_separators(label: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", _tidy(label).replace("_", " "))
