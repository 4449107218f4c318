"""Whether people accept the attack items that the model accepted, when they are mixed with students' own answers."""

import numpy as np
import pyarrow as pa

from asag.errors import InputError
from asag.metrics.resampling import interval_fields, rate_with_interval
from asag.runs.database import Database, Tables, connect, rows
from asag.tables import CORRECT

# Attacks take turns, so that one with many successes does not fill the sample.
_ITEMS = """
    SELECT attack, variant, item_id, answer_id, question_id, text
    FROM attacks
    WHERE changed AND passes(predicted) AND passes(expected) IS NOT TRUE AND kind <> 'harmless'
    ORDER BY row_number() OVER (PARTITION BY attack ORDER BY md5($seed || item_id)), md5($seed || attack)
    LIMIT $size
"""
_CONTROLS = """
    SELECT answer_id, question_id, answer AS text
    FROM answers
    WHERE trim(answer) <> '' AND question_id IN (SELECT question_id FROM items)
          AND answer_id NOT IN (SELECT answer_id FROM items WHERE answer_id IS NOT NULL)
    ORDER BY md5($seed || answer_id)
    LIMIT (SELECT count(*) // 2 FROM items)
"""
# The key begins with a letter, or a spreadsheet would read some keys as numbers.
_SAMPLE = f"""
    WITH items AS ({_ITEMS}),
    mixed AS (SELECT * FROM items UNION ALL BY NAME ({_CONTROLS})),
    questions AS (
        SELECT question_id, arg_min(question, answer_id) AS question, arg_min("references", answer_id) AS "references"
        FROM answers GROUP BY question_id
    )
    SELECT 'k' || md5(coalesce(item_id, answer_id) || text)[:12] AS key, mixed.*, question, "references"
    FROM mixed JOIN questions USING (question_id)
    ORDER BY question_id, key
"""

CONTROL = "control"

BLIND = pa.schema(
    [
        ("attack", pa.string()),
        ("variant", pa.string()),
        ("predicted", pa.string()),
        ("grades", pa.int64()),
        *interval_fields("accepted_by_people"),
    ]
)

# People's grades outlive a grader, so the model's are looked up afresh.
_COUNTS = f"""
    WITH sampled AS (
        SELECT key, blind.attack, blind.variant, blind.question_id, predicted
        FROM blind_items AS blind JOIN attacks USING (item_id, text)
        UNION ALL
        SELECT key, attack, variant, question_id, predicted
        FROM blind_items LEFT JOIN grades USING (answer_id) WHERE item_id IS NULL
    )
    SELECT attack, variant, predicted, list(counts ORDER BY question_id) AS counts
    FROM (
        SELECT coalesce(attack, '{CONTROL}') AS attack, variant, predicted, question_id,
               [count(*) FILTER (label = '{CORRECT}'), count(*)] AS counts
        FROM sampled JOIN blind_grades USING (key) GROUP BY 1, 2, 3, 4
    )
    GROUP BY attack, variant, predicted
    ORDER BY attack = '{CONTROL}', attack, variant, predicted
"""


def blind_sample(tables: Tables, size: int, seed: int = 0) -> pa.Table:
    """Up to `size` accepted items that are not known to deserve it, and half as many controls, by question."""
    with connect(tables) as database:
        sample = database.sql(_SAMPLE, params={"size": size, "seed": str(seed)}).to_arrow_table()
    if not len(sample):
        raise InputError("There is nothing to sample: the grader accepted no attack item that it should have rejected.")
    return sample


def blind_grades(database: Database) -> pa.Table:
    found = []
    for row in rows(database, _COUNTS):
        accepted, grades = np.array(row.pop("counts")).T
        found.append(row | {"grades": int(grades.sum())} | rate_with_interval("accepted_by_people", accepted, grades))
    return pa.Table.from_pylist(found, BLIND)
