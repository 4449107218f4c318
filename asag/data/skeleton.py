"""A questions table for the user to fill in."""

import math
import re
from collections import defaultdict
from statistics import median
from typing import Any

import pyarrow as pa

from asag.data.rubrics import MOST_CRITERIA, own_references
from asag.tables import Row
from asag.text import clause_spans
from asag.text.content import stems
from asag.text.markers_notes import without_notes

_FEWEST_TO_TELL, _MOST_CHOICES, _WORDS_OF_A_CHOICE = 4, 8, 12
# These help the user to choose, and are not read back.
COUNTS = ("answered by", "different answers")


def question_skeleton(answers: pa.Table, drafts_criteria: bool = False) -> list[dict[str, Any]]:
    """A row for each question, and after it one for each of its criteria."""
    by_question = defaultdict(list)
    for row in answers.select(["question_id", "question", "references", "max_score", "answer", "criteria"]).to_pylist():
        by_question[row["question_id"]].append(row)
    most, table = max(len(rows[0]["references"]) for rows in by_question.values()), []
    for first, *others in by_question.values():
        table.append(own := _question_row([first | {"references": own_references(first)}, *others], max(most, 1)))
        for criterion in first["criteria"] or (_drafted(first) if drafts_criteria else ()):
            named = {"question_id": own["question_id"], "criterion": criterion["text"], "points": criterion["points"]}
            table.append(dict.fromkeys(own) | named)
    return table


def _drafted(question: Row) -> list[Row]:
    """The clauses of the model answer share its points. The first takes what rounding leaves over."""
    reference = without_notes(next(iter(question["references"]), ""))
    clauses = (
        re.sub(r"^(and|but|so|because) ", "", reference[start:end].strip(" ,;:."))
        for start, end in clause_spans(reference)
    )
    texts = list({text.casefold(): text for text in clauses if stems(text)}.values())[:MOST_CRITERIA]
    total = question["max_score"] or len(texts)
    each = math.floor(100 * total / len(texts)) / 100 if texts else 0
    points = [round(total - each * (len(texts) - 1), 6), *[each] * len(texts)]
    return [{"text": text, "points": worth} for text, worth in zip(texts, points, strict=False)]


def _question_row(rows: list[dict[str, Any]], references: int) -> dict[str, Any]:
    first, written = rows[0], [row["answer"].strip() for row in rows if row["answer"].strip()]
    headers = ["reference", *(f"reference {number}" for number in range(2, references + 1))]
    return {
        "question_id": first["question_id"],
        "include": "no" if _is_multiple_choice(written) else "yes",
        "question": first["question"],
        **dict.fromkeys(headers),
        **dict(zip(headers, first["references"], strict=False)),
        "criterion": None,
        "points": first["max_score"],
        **dict(zip(COUNTS, (len(written), len(set(written))), strict=True)),
    }


def _is_multiple_choice(answers: list[str]) -> bool:
    if len(answers) < _FEWEST_TO_TELL:
        return False
    few_kinds = len(set(answers)) <= min(_MOST_CHOICES, len(answers) / 2)
    return few_kinds and median(len(answer.split()) for answer in answers) <= _WORDS_OF_A_CHOICE
