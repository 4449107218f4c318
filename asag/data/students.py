"""Who the students are. Their names stand apart from the answers, so that only a gradebook need show them."""

from collections.abc import Iterable

import pyarrow as pa

from asag.data import cells
from asag.data.records import Record, reported_at
from asag.tables import STUDENTS


def students_of(records: Iterable[Record]) -> pa.Table:
    found = {}
    for where, row in records:
        if any(row.get(name) for name in STUDENTS.names[1:]):
            with reported_at(where):
                student = {name: cells.text(name, row.get(name)) for name in STUDENTS.names}
            if student_id := cells.student_id(row):
                found[student_id] = student | {"student_id": student_id}
    return pa.Table.from_pylist([found[student_id] for student_id in sorted(found)], STUDENTS)
