"""The figures on calibration and review, gathered by evaluation set."""

from dataclasses import dataclass

from asag.metrics.selection import Metrics, headline, select
from asag.tables import Row


@dataclass(frozen=True)
class SureSet:
    calibration: Row
    bins: list[Row]
    curve: list[Row]
    review: list[Row]


def confidence(metrics: Metrics) -> list[SureSet]:
    topics = ("reliability", "review_curve", "review")
    return [
        SureSet(row, *(select(metrics, topic, corpus=row["corpus"], split=row["split"]) for topic in topics))
        for row in headline(select(metrics, "calibration"))
    ]
