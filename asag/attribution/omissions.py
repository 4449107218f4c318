"""What an answer leaves out, which no highlight in the answer can show."""

from statistics import fmean
from typing import Any

import pyarrow as pa
from scipy.special import expit

from asag.data import as_answers
from asag.grader.interface import ScoringGrader
from asag.tables import OMISSIONS
from asag.text import clause_spans


def find_omissions(grader: ScoringGrader, answers: Any) -> pa.Table:
    """Grades each answer against each clause of a reference alone. A clause that it would fail is missing.

    Of several references, the one that the answer comes nearest to is reported. A grader that does not read
    references cannot tell, and its rows are null.
    """
    rows = as_answers(answers, grader.scale).to_pylist()
    reads_references = grader.encoder.inputs != "question"
    clauses = [[_clauses(text) for text in row["references"] or () if reads_references] for row in rows]
    pairs = [(row, part) for row, parts in zip(rows, clauses, strict=True) for each in parts for part in each]
    scores = grader.score([row | {"references": [part["text"]]} for row, part in pairs])
    for (_, part), score in zip(pairs, scores, strict=True):
        part["score"] = float(expit(score.log_odds))
    return pa.Table.from_pylist([_nearest(*pair) for pair in zip(rows, clauses, strict=True)], OMISSIONS)


def _clauses(reference: str) -> list[dict[str, Any]]:
    return [{"start": start, "end": end, "text": reference[start:end]} for start, end in clause_spans(reference)]


def _nearest(row: dict[str, Any], references: list[list[dict[str, Any]]]) -> dict[str, Any]:
    support = {index: fmean(part["score"] for part in parts) for index, parts in enumerate(references) if parts}
    if not support:
        return {"answer_id": row["answer_id"]}
    nearest = max(support, key=support.__getitem__)
    parts = references[nearest]
    missing = [index for index, part in enumerate(parts) if part["score"] <= 0.5]
    return {"answer_id": row["answer_id"], "reference": nearest, "parts": parts, "missing": missing}
