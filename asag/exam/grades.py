"""A grade as the marking loop sees it, and when one counts as wrong."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from asag.scale import Scale, own_labels

_JUST_PAST = 1e-6


class Grade(NamedTuple):
    """`credit` is a share of the answer's maximum."""

    label: str
    credit: float


class Judge:
    """Of the user's own labels, any other is wrong. Otherwise, credit is wrong when off by over the tolerance."""

    def __init__(self, scale: Scale) -> None:
        self.scale = scale
        self.by_label = bool(own_labels(scale.labels))
        self.labels = list(map(Grade, scale.labels, scale.credits))
        self._by_credit = scale.model_copy(update={"scored": True})
        self.grade_at = cache(lambda credit: Grade(scale.label_for(credit), credit))

    def wrong(self, given: Sequence[Grade], true: Sequence[Grade]) -> np.ndarray:
        """A row for each grade that is given, and a column for each true one."""
        pairs = [(first, second) for first in given for second in true]
        columns = [[grade.label for grade in side] for side in zip(*pairs, strict=True)]
        columns += [[float(grade.credit) for grade in side] for side in zip(*pairs, strict=True)]
        found = (self.scale if self.by_label else self._by_credit).are_wrong(*columns)
        return found.to_numpy(zero_copy_only=False).reshape(len(given), len(true))

    def tolerance_among(self, grades: Sequence[Grade]) -> float | None:
        """None where it plays no part, since any two of these grades differ by more."""
        return None if self.by_label or set(grades) == set(self.labels) else self.scale.tolerance

    def possible_marks(self, grades: Sequence[Grade]) -> list[Grade]:
        """One mark for each way in which a person's could make some of these grades wrong, and the others right."""
        if self.by_label:
            return self.labels
        reaches = (self.scale.tolerance, self.scale.tolerance + _JUST_PAST)
        edges = {grade.credit + side * reach for grade in grades for side in (-1, 1) for reach in reaches}
        credits = {edge for edge in edges if 0 <= edge <= 1} | {grade.credit for grade in grades}
        return [Grade("", credit) for credit in sorted(credits)]
