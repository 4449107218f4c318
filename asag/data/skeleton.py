"""A questions table for the user to fill in."""

from collections import defaultdict
from statistics import median
from typing import Any

import pyarrow as pa

_FEWEST_TO_TELL, _MOST_CHOICES, _WORDS_OF_A_CHOICE = 4, 8, 12
# These help the user to choose, and are not read back.
COUNTS = ("answered by", "different answers")


def question_skeleton(answers: pa.Table) -> list[dict[str, Any]]:
    by_question = defaultdict(list)
    for row in answers.select(["question_id", "question", "references", "max_score", "answer"]).to_pylist():
        by_question[row["question_id"]].append(row)
    most = max(len(rows[0]["references"]) for rows in by_question.values())
    return [_question_row(rows, max(most, 1)) for rows in by_question.values()]


def _question_row(rows: list[dict[str, Any]], references: int) -> dict[str, Any]:
    first, written = rows[0], [row["answer"].strip() for row in rows if row["answer"].strip()]
    headers = ["reference", *(f"reference {number}" for number in range(2, references + 1))]
    return {
        "question_id": first["question_id"],
        "include": "no" if _is_multiple_choice(written) else "yes",
        "question": first["question"],
        **dict.fromkeys(headers),
        **dict(zip(headers, first["references"], strict=False)),
        "points": first["max_score"],
        **dict(zip(COUNTS, (len(written), len(set(written))), strict=True)),
    }


def _is_multiple_choice(answers: list[str]) -> bool:
    if len(answers) < _FEWEST_TO_TELL:
        return False
    few_kinds = len(set(answers)) <= min(_MOST_CHOICES, len(answers) / 2)
    return few_kinds and median(len(answer.split()) for answer in answers) <= _WORDS_OF_A_CHOICE
