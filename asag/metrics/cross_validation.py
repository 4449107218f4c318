"""The out-of-fold grades, judged as any test set's are: each fold's, and all of them together."""

import pyarrow as pa

from asag.metrics.classification import classification
from asag.metrics.score_agreement import score_agreement
from asag.runs.database import Database, connect

OUT_OF_FOLD = "out-of-fold"
_SETS = (f"'{OUT_OF_FOLD}'", "'fold ' || fold")
_MEASURES = {"cross_validation": classification, "cross_validation_scores": score_agreement}


def cross_validation_topics(database: Database) -> dict[str, pa.Table]:
    if not (grades := database.sql("FROM out_of_fold").to_arrow_table()):
        return {}
    found: dict[str, list[pa.Table]] = {topic: [] for topic in _MEASURES}
    for name in _SETS:
        held_out = f"SELECT answers.* REPLACE ({name} AS split) FROM answers JOIN out_of_fold USING (answer_id)"
        tables = {"answers": held_out, "scale": "FROM scale"}
        with connect(
            {"grades": grades} | {it: database.sql(sql).to_arrow_table() for it, sql in tables.items()}
        ) as own:
            for topic, measure in _MEASURES.items():
                found[topic].append(measure(own))
    return {topic: pa.concat_tables(tables) for topic, tables in found.items()}
