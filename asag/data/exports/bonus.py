"""Platforms let a teacher give more than a question is worth. A credit is a share of the maximum, and ends at 1."""

from collections.abc import Iterator

from asag.data import cells
from asag.data.records import Record, counted, reported_at, some


def without_bonus(records: Iterator[Record], usual_maximum: float | None, notes: list[str]) -> Iterator[Record]:
    capped = []
    for where, row in records:
        if row.get("platform") and row["score"]:
            with reported_at(where):
                score, maximum = cells.score(row["score"]).points, cells.number("max_score", row["max_score"])
            maximum = usual_maximum if maximum is None else maximum
            if score and maximum and score > maximum:
                capped.append(f"{where} ({score:g} of {maximum:g})")
                row["score"] = maximum
        yield Record(where, row)
    if capped:
        notes.append(
            f"Read as full marks, though above the maximum: {counted(len(capped), 'mark')}. "
            f"Add the bonus to the totals yourself, for {some(capped, '; ')}."
        )
