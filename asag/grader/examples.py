"""What the model is trained on: each graded answer and, on request, what its human rationale implies."""

from collections.abc import Sequence
from typing import NamedTuple

from asag.grader.encoding import Encoded, Encoder, ModelInput, Row
from asag.tables import CORRECT


class Example(NamedTuple):
    """`rise` and `fall` weigh how far its output lies above or below that of its answer's first example.

    `hold` weighs how far it lies from `anchor`.
    """

    input: ModelInput
    target: float
    weight: float = 1.0
    rise: float = 0.0
    fall: float = 0.0
    anchor: float = 0.0
    hold: float = 0.0


def training_examples(encoder: Encoder, rows: Sequence[Row], rationale_weight: float = 0.0) -> list[list[Example]]:
    """The examples of each answer, which stay in one batch. Blank answers have none: the model never sees one."""
    groups = []
    for row, answer in zip(rows, encoder.encode(rows), strict=True):
        if answer.spans:
            graded = Example(answer.input, float(row["label"] == CORRECT))
            groups.append([graded, *_rationale_examples(row, answer, graded.target, rationale_weight, encoder.mask_id)])
    return groups


def _rationale_examples(row: Row, answer: Encoded, target: float, weight: float, mask_id: int) -> list[Example]:
    """The marked words alone should earn the grade, and without them the model should be undecided."""
    marks = row.get("human_rationales") or ()
    marked = [any(start < mark["end"] and mark["start"] < end for mark in marks) for start, end in answer.spans]
    if not weight or not any(marked):
        return []
    return [
        Example(answer.masked(marked, mask_id), target, weight / 2),
        Example(answer.masked((not kept for kept in marked), mask_id), 0.5, weight / 2),
    ]
