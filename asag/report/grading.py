"""The grading figures, gathered by evaluation set."""

from dataclasses import dataclass

from asag.metrics.classification import MACRO
from asag.metrics.selection import Metrics, select
from asag.tables import Row


@dataclass(frozen=True)
class GradedSet:
    macro: Row
    figures: list[Row]
    confusion: list[Row]


def grading(metrics: Metrics) -> list[GradedSet]:
    return [
        GradedSet(
            macro=macro,
            figures=select(metrics, "classification", corpus=macro["corpus"], split=macro["split"]),
            confusion=select(metrics, "confusion", corpus=macro["corpus"], split=macro["split"]),
        )
        for macro in select(metrics, "classification", label=MACRO)
    ]
