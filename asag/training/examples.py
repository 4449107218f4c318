"""What the model is trained on: each graded answer and, on request, what its human rationale implies."""

from collections.abc import Sequence
from typing import NamedTuple

from asag.grader.cross_encoder.encoding import Encoded, ModelInput
from asag.grader.cross_encoder.model import CrossEncoder
from asag.tables import Row


class Example(NamedTuple):
    """`rise` and `fall` weigh how far its output lies above or below that of its answer's first example.

    `hold` weighs how far it lies from `anchor`. `classes`, a probability for each, takes the place of `target`.
    """

    input: ModelInput
    target: float
    weight: float = 1.0
    rise: float = 0.0
    fall: float = 0.0
    anchor: float = 0.0
    hold: float = 0.0
    classes: tuple[float, ...] = ()


def training_examples(grader: CrossEncoder, rows: Sequence[Row], rationale_weight: float = 0.0) -> list[list[Example]]:
    """The examples of each answer, which stay in one batch. Blank answers have none: the model never sees one."""
    groups, encoder, scale = [], grader.encoder, grader.scale
    for row, answer in zip(rows, encoder.encode(rows), strict=True):
        if answer.spans:
            graded = Example(answer.input, scale.credit_of(row), classes=scale.target(row))
            groups.append([graded, *_rationale_examples(row, answer, graded, rationale_weight, encoder.mask_id)])
    return groups


def _rationale_examples(row: Row, answer: Encoded, graded: Example, weight: float, mask_id: int) -> list[Example]:
    """The marked words alone should earn the grade, and without them the model should be undecided."""
    marks = row.get("human_rationales") or ()
    marked = [any(start < mark["end"] and mark["start"] < end for mark in marks) for start, end in answer.spans]
    if not weight or not any(marked):
        return []
    return [
        graded._replace(input=answer.masked(marked, mask_id), weight=weight / 2),
        Example(answer.masked((not kept for kept in marked), mask_id), 0.5, weight / 2),
    ]
