"""The headers of a questions table, where "Answer" is the reference and "Points" the maximum."""

from collections.abc import Sequence

from asag.data.columns import SYNONYMS, Layout, numbered_references, plain
from asag.data.files.sheet import COMPLETE
from asag.data.records import listed
from asag.errors import InputError

_SYNONYMS = {
    "question_id": (*SYNONYMS["question_id"], "id", "number", "no"),
    "question": (*SYNONYMS["question"], "text"),
    "reference": (*SYNONYMS["reference"], "answer", "key"),
    "references": SYNONYMS["references"],
    "max_score": (*SYNONYMS["max_score"], "points", "marks", "weight", "score", "max"),
    "include": ("grade", "graded", "to grade", "use"),
}
_COLUMN_OF = {plain(header): column for column, synonyms in _SYNONYMS.items() for header in (column, *synonyms)}
_OF_ANSWERS = {plain(header) for header in (*SYNONYMS["answer"], "student id", "label")}


def rank_question_header(headers: Sequence[str]) -> int:
    """A workbook may hold the answers too, on a sheet that shares these headers."""
    names = set(map(plain, headers))
    columns = {_COLUMN_OF[name] for name in names if name in _COLUMN_OF}
    complete = len(columns) > 1 and columns & {"question_id", "question"} and not names & _OF_ANSWERS
    return len(columns) + COMPLETE * bool(complete)


def find_question_layout(headers: Sequence[str]) -> Layout:
    columns: dict[str, int] = {}
    for position, header in enumerate(headers):
        if (column := _COLUMN_OF.get(plain(header))) and columns.setdefault(column, position) != position:
            both = [headers[columns[column]], header]
            raise InputError(f"the headers {listed(both)} could each be the {column!r} column. Rename one.")
    if not columns.keys() & {"question_id", "question"}:
        raise InputError(f"no 'question_id' or 'question' column among {listed(headers)}.")
    return Layout(columns, numbered_references(dict(enumerate(headers))), [], {}, [])
