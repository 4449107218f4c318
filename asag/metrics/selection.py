"""Picks rows out of the metrics tables, so that the terminal and the report lead with the same figures."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from asag.metrics.outcomes import POOLED
from asag.tables import DEV, Row

Metrics = Mapping[str, pa.Table]


def select(metrics: Metrics, topic: str, **wanted: object) -> list[Row]:
    """The topic's rows with the wanted values; none when the topic is absent."""
    figures = metrics[topic].to_pylist() if topic in metrics else []
    return [row for row in figures if all(row[column] == value for column, value in wanted.items())]


def headline(figures: Sequence[Row]) -> list[Row]:
    """The rows of the test sets; failing those, of dev; failing that, of train."""
    return (
        [row for row in figures if row["independent"]] or [row for row in figures if row["split"] == DEV] or [*figures]
    )


def pooled(metrics: Metrics, topic: str, **wanted: object) -> list[Row]:
    """The headline rows, with a corpus's test sets taken together where it has several."""
    figures = headline(select(metrics, topic, **wanted))
    together = {row["corpus"] for row in figures if row["split"] == POOLED}
    return [row for row in figures if row["split"] == POOLED or row["corpus"] not in together]


def worst_outcomes(metrics: Metrics, kind: str) -> list[Row]:
    return sorted(pooled(metrics, "outcomes", kind=kind), key=lambda row: (harm(row), row["items"]), reverse=True)


def harm(outcome: Row) -> float:
    """In points. A cheat does as much as it gains, and one that starts from no wrong answer gains all that it gets."""
    is_gain = outcome["kind"] == "gaming" and outcome["gain"] is not None
    return float(outcome["gain"] if is_gain else 100 * outcome["rate"])


def worst_first(effects: Sequence[Row]) -> list[Row]:
    """The attack effects that are defined, the largest loss of accuracy first."""
    return sorted((row for row in effects if row["change"] is not None), key=lambda row: row["change"])
