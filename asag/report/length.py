"""Acceptance against length, as one line for each kind of text."""

import math
from dataclasses import dataclass

from asag.metrics.selection import Metrics, select
from asag.tables import Row

_FEWEST_TEXTS = 5
_KINDS = {
    "correct": "Right answers",
    "incorrect": "Wrong answers",
    "unlabelled": "Answers with no label",
    "gaming": "Gaming attacks",
}


@dataclass(frozen=True)
class Lengths:
    """A point's `step` is its place in `bins`."""

    lines: list[tuple[str, str, list[Row]]]
    bins: list[int]
    independent: bool


def lengths(metrics: Metrics) -> Lengths | None:
    enough = [row for row in select(metrics, "acceptance") if row["texts"] >= _FEWEST_TEXTS]
    independent = any(row["independent"] for row in enough)
    points = [row | {"step": int(math.log2(row["words"]))} for row in enough if row["independent"] == independent]
    if len(steps := {row["step"] for row in points}) < 2:
        return None
    lines = [
        (kind, title, [row | {"step": row["step"] - min(steps)} for row in points if row["kind"] == kind])
        for kind, title in _KINDS.items()
    ]
    bins = [2**step for step in range(min(steps), max(steps) + 1)]
    return Lengths([line for line in lines if line[2]], bins, independent)
