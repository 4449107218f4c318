"""Every topic of figures that a run's tables allow."""

import pyarrow as pa

from asag.metrics.attacks import attack_effects
from asag.metrics.blind import blind_grades
from asag.metrics.classification import classification, confusion
from asag.metrics.confidence import confidence_topics
from asag.metrics.cross_validation import cross_validation_topics
from asag.metrics.driving_words import driving_words
from asag.metrics.fairness import fairness
from asag.metrics.faithfulness import faithfulness
from asag.metrics.markers import marker_agreement
from asag.metrics.marking import marking
from asag.metrics.outcomes import acceptance, outcomes, search_curves
from asag.metrics.plausibility import agreement, plausibility
from asag.metrics.questions import questions
from asag.metrics.score_agreement import score_agreement
from asag.runs.database import Database, Tables, connect, rows
from asag.text import TextSettings

_ERRORS = """
    SELECT stage, name, variant, count(*) AS failed, min(reason) AS reason FROM errors GROUP BY ALL ORDER BY ALL
"""


def evaluate(tables: Tables, text: TextSettings | None = None) -> dict[str, pa.Table]:
    """One small table a topic. A topic with no input, such as `classification` with no labels, is left out."""
    text = text or TextSettings()
    with connect(tables) as database:
        topics = {
            "marking": marking(database),
            **(_of_an_exam(database) if tables.keys() & {"ledger", "learned"} else {}),
            "classification": classification(database),
            "confusion": confusion(database),
            "score_agreement": score_agreement(database),
            **cross_validation_topics(database),
            **confidence_topics(database),
            "fairness": fairness(database),
            "acceptance": acceptance(database),
            "attacks": attack_effects(database),
            "outcomes": outcomes(database),
            "search_curves": search_curves(database),
            "blind_grades": blind_grades(database),
            "faithfulness": faithfulness(database),
            "driving_words": driving_words(database, text),
            "plausibility": plausibility(database, text),
            "agreement": agreement(database, text),
            "errors": database.sql(_ERRORS).to_arrow_table(),
        }
    return {topic: table for topic, table in topics.items() if table.num_rows}


def _of_an_exam(database: Database) -> dict[str, pa.Table]:
    pairs = list(rows(database, "FROM marked_twice"))
    return {"questions": questions(database), "markers": pa.Table.from_pylist(marker_agreement(pairs))}
