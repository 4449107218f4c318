"""The words that drive each question's grades, for as many questions as a page has room for."""

from dataclasses import dataclass
from itertools import groupby

from asag.metrics.database import Database, rows
from asag.metrics.selection import Metrics, select
from asag.tables import Row

_MOST_QUESTIONS = 24


@dataclass(frozen=True)
class Words:
    questions: list[tuple[str, list[Row]]]
    total: int


def words(database: Database, metrics: Metrics) -> Words | None:
    found = [list(group) for _, group in groupby(select(metrics, "driving_words"), lambda row: row["question_id"])]
    shown = sorted(found, key=lambda group: -group[0]["explained"])[:_MOST_QUESTIONS]
    texts = question_texts(database, [group[0]["question_id"] for group in shown])
    return Words([(texts.get(group[0]["question_id"], ""), group) for group in shown], len(found)) if found else None


def question_texts(database: Database, ids: list[str]) -> dict[str, str]:
    """A question without a text goes by its id."""
    sql = """
        SELECT question_id, coalesce(min(question), question_id) AS text
        FROM answers WHERE list_contains($ids::VARCHAR[], question_id) GROUP BY question_id
    """
    return {row["question_id"]: row["text"] for row in rows(database, sql, {"ids": ids})}
