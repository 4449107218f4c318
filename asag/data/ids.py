"""Ids that come from a row's content, so that a re-sorted file keeps them."""

from collections import defaultdict
from typing import Any
from unicodedata import normalize

from asag.data.records import Record, shown
from asag.draws import digest
from asag.errors import InputError


def derive_question_id(question: str | None, references: list[str]) -> str:
    # The references count too, since different questions share prompts such as "Explain your reasoning."
    return "q-" + digest(_words(question or ""), sorted(map(_words, references)))


def _words(text: str) -> list[str]:
    return normalize("NFC", text).split()


def assign_answer_ids(records: list[Record]) -> None:
    """Fills in the missing ids, and refuses any that is not unique."""
    alike: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if record.cells["answer_id"] is None:
            alike[_derive_answer_id(record.cells)].append(record)
    for answer_id, group in alike.items():
        if len(group) > 1:
            _refuse_repeated_student(group)
            group.sort(key=_order_by_content)
        for occurrence, record in enumerate(group, start=1):
            record.cells["answer_id"] = answer_id if occurrence == 1 else f"{answer_id}-{occurrence}"

    first_seen: dict[str, str] = {}
    for where, row in records:
        if earlier := first_seen.get(row["answer_id"]):
            raise InputError(
                f"{where}: duplicate answer_id {shown(row['answer_id'])}, first used at {earlier}. "
                "Ids must be unique. If the column names something else, say so, as in --column student_id=HEADER."
            )
        first_seen[row["answer_id"]] = where


def _derive_answer_id(row: dict[str, Any]) -> str:
    # Grades are left out, so that marking an answer later does not change its id.
    identity = [row["student_id"]] if row["student_id"] is not None else [row["split"], row["answer"]]
    return "a-" + digest(row["corpus"], row["question_id"], row["attempt"], identity)


def _order_by_content(record: Record) -> tuple[bool, str]:
    """Unlabelled rows come last, so that new ones do not take the ids of graded ones."""
    return record.cells["label"] is None, digest(record.cells)


def _refuse_repeated_student(group: list[Record]) -> None:
    first, second = group[:2]
    if (student := second.cells["student_id"]) is not None:
        raise InputError(
            f"{second.where}: student {shown(student)} already answered this question at {first.where}. "
            "Tell the two apart with an attempt or answer_id column."
        )
