"""A column headed "points" or "marks" may hold what each answer earned, or what its question is worth."""

from collections.abc import Iterator
from itertools import chain
from shlex import quote

from asag.data import cells
from asag.data.columns import Layout, plain
from asag.data.files.sheet import Sheet
from asag.data.records import Record
from asag.errors import InputError


def unless_points_are_maxima(records: Iterator[Record], sheet: Sheet, layout: Layout) -> Iterator[Record]:
    """Records wait for a cell that no maximum would be: a zero, a fraction, or a second value for one question."""
    header = sheet.headers[layout.columns["score"]].strip() if "score" in layout.columns else ""
    if plain(header) not in ("points", "marks") or "max_score" in layout.columns:
        return records
    waiting, worth = [], dict[str, float]()
    for record in records:
        waiting.append(record)
        try:
            points = cells.number("score", record.cells["score"])
        except InputError:
            break
        question = repr([record.cells.get(name) for name in ("corpus", "question_id", "question", "reference")])
        if points is not None and (points <= 0 or worth.setdefault(question, points) != points):
            break
    else:
        if worth:
            raise InputError(
                f"{sheet.name}: {header!r} is the same for every answer to a question, so it can mean two things. "
                f"If it is what the question is worth, give --column {quote(f'max_score={header}')}. "
                f"If it is what each answer earned, give --column {quote(f'score={header}')}."
            )
    return chain(waiting, records)
