"""Figures as Markdown tables."""

from itertools import groupby
from typing import Any

Figures = list[dict[str, Any]]


def markdown(figures: Figures) -> str:
    """A new table starts wherever the columns change."""
    lines = []
    for columns, rows in groupby(figures, key=list):
        lines += ["", _line(columns), _line(["---"] * len(columns)), *(_line(list(row.values())) for row in rows)]
    return "\n".join(lines)


def _line(cells: list[Any]) -> str:
    shown = ("" if cell is None else f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"| {' | '.join(shown)} |"
