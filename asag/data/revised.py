"""A question keeps the ids that a run knows it by, when its text or its reference is revised.

Where a table gives no ids, they follow from both, and people's marks are tied to them.
"""

from collections import defaultdict
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from asag.data.ids import derive_answer_id
from asag.data.names import is_derived
from asag.tables import ANSWERS, Row, parts_of

_CONTEXT = ["question", "references"]


def former_ids(answers: ds.Dataset, stored: ds.Dataset) -> dict[str, str]:
    """For each question that is new to `stored`, the id of the one that has gone and shares its text or references."""
    gone = _derived_questions(stored)
    new = _derived_questions(answers) if gone else {}
    found = {name: name for name in new if name in gone}
    for unchanged in (_CONTEXT, ["question"], ["references"]):
        now = _by_context(new, set(found), unchanged)
        before = _by_context(gone, set(found.values()), unchanged)
        found |= {now[key][0]: before[key][0] for key in now if len(now[key]) == len(before[key]) == 1}
    return {name: former for name, former in found.items() if name != former}


def with_former_ids(answers: pa.Table, former: Mapping[str, str]) -> pa.Table:
    if not pc.any(pc.is_in(answers["question_id"], pa.array(former.keys(), pa.string()))).as_py():
        return answers
    return pa.Table.from_pylist([_renamed(row, former) for row in answers.to_pylist()], ANSWERS)


def _renamed(row: Row, former: Mapping[str, str]) -> Row:
    renamed = row | {"question_id": former.get(row["question_id"], row["question_id"])}
    # An id that was given stays, and so does the number that ends a repeat's.
    return renamed | {"answer_id": row["answer_id"].replace(derive_answer_id(row), derive_answer_id(renamed))}


def _derived_questions(answers: ds.Dataset) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for part in parts_of(answers, ["question_id", *_CONTEXT]):
        firsts = part.take(pc.index_in(part["question_id"].unique(), part["question_id"].combine_chunks()))
        found |= {row["question_id"]: row for row in firsts.to_pylist() if is_derived(row["question_id"])}
    return found


def _by_context(questions: dict[str, Row], settled: set[str], columns: list[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name, row in questions.items():
        if name not in settled and any(context := [row[column] for column in columns]):
            found[repr(context)].append(name)
    return found
