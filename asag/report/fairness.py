"""The fairness figures that a page has room for."""

from dataclasses import dataclass

from asag.metrics.database import Database
from asag.metrics.selection import Metrics, headline, select
from asag.report.words import question_texts
from asag.tables import Row

_MOST_ROWS = 40


@dataclass(frozen=True)
class Cut:
    by: str
    rows: list[Row]
    total: int


def fairness(database: Database, metrics: Metrics) -> list[Cut]:
    """Where there are many rows, as there are by question, the least accurate are kept."""
    cuts = []
    for by in ("group", "length", "question"):
        found = headline(select(metrics, "fairness", by=by))
        worst_first = by == "question" or len(found) > _MOST_ROWS
        shown = sorted(found, key=lambda row: row["accuracy"])[:_MOST_ROWS] if worst_first else found
        texts = question_texts(database, [row["value"] for row in shown]) if by == "question" else {}
        shown = [row | {"title": texts.get(row["value"], row["value"])} for row in shown]
        cuts += [Cut(by, shown, len(found))] if found else []
    return cuts
