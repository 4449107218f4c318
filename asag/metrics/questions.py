"""What the class got wrong, question by question, by the grades that stand."""

from collections import Counter, defaultdict
from statistics import fmean

import pyarrow as pa

from asag.data.names import in_natural_order
from asag.runs.database import Database, rows
from asag.tables import Row
from asag.text.alike import alike_groups

_MOST_ANSWERS, _MOST_MISTAKES = 20_000, 3
_ANSWERS = """
    SELECT question_id, question, answer, points, max_points, by_person(graded_by) AS by_person
    FROM answers JOIN final_grades USING (answer_id) WHERE points NOTNULL AND max_points > 0 ORDER BY answer_id
"""
_CRITERIA = """
    SELECT question_id, criterion, worth, avg((met <> (worth >= 0))::INT) AS lost
    FROM criterion_grades JOIN answers USING (answer_id) GROUP BY ALL ORDER BY lost DESC, criterion
"""


def questions(database: Database) -> pa.Table:
    """A criterion's `lost` is the share of answers that miss it, or that meet one which takes points away."""
    [size] = rows(database, "SELECT count(*) AS answers FROM answers")
    answers, criteria = defaultdict[str, list[Row]](list), defaultdict[str, list[Row]](list)
    for sql, found in ((_ANSWERS, answers), (_CRITERIA, criteria)) if size["answers"] <= _MOST_ANSWERS else ():
        for row in rows(database, sql):
            found[row.pop("question_id")].append(row)
    names = sorted(answers, key=in_natural_order)
    return pa.Table.from_pylist(
        [{"question_id": it, **_summary(answers[it]), "criteria": criteria[it]} for it in names]
    )


def _summary(answers: list[Row]) -> Row:
    wrong = Counter(row["answer"].strip() for row in answers if row["points"] < row["max_points"])
    blank, texts = wrong.pop("", 0), list(wrong)
    groups = alike_groups(texts, list(wrong.values()))[:_MOST_MISTAKES]
    mistakes = [{"answers": sum(wrong[texts[it]] for it in group), "example": texts[group[0]]} for group in groups]
    spread = Counter(row["points"] for row in answers)
    return {
        "question": answers[0]["question"],
        "answers": len(answers),
        "blank": blank,
        "by_person": sum(row["by_person"] for row in answers),
        "mean_points": fmean(row["points"] for row in answers),
        "max_points": max(row["max_points"] for row in answers),
        "spread": [{"points": points, "answers": spread[points]} for points in sorted(spread, reverse=True)],
        "mistakes": [it for it in mistakes if it["answers"] > 1],
    }
