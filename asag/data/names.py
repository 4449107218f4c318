"""What a message calls a question or an answer: what the user calls it, and never an id that asag made up."""

import re
from collections.abc import Mapping
from typing import Any

from asag.data.records import shown

_DERIVED = re.compile(r"[qa]-[0-9a-f]{8,16}(-\d+)?")
# Stands for the student in an export that names none.
UNNAMED = "response "


def is_derived(identifier: str) -> bool:
    return bool(_DERIVED.fullmatch(identifier))


def in_natural_order(identifier: str) -> list[str | int]:
    """Question 10 comes after question 9."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]{1,18})", identifier))]


def question_name(row: Mapping[str, Any]) -> str:
    """Its id, or else its text in quotes."""
    own, text = row.get("question_id"), row.get("question") or next(iter(row.get("references") or ()), None)
    return shown(text) if text and (not own or is_derived(own)) else str(own)


def student_name(row: Mapping[str, Any]) -> str | None:
    student = row.get("student_id") or ""
    return row.get("name") or (student if student and not student.startswith(UNNAMED) else None)


def answer_name(row: Mapping[str, Any]) -> str:
    if student := student_name(row):
        return f"{student}'s answer to question {question_name(row)}"
    if not is_derived(row["answer_id"]):
        return f"the answer {shown(row['answer_id'])}"
    return f"the answer {shown(row['answer'])} to question {question_name(row)}"
