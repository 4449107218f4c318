"""Draws attack items for people to grade, mixed with students' own answers so that nothing gives them away."""

import pyarrow as pa

from asag.errors import InputError
from asag.metrics.database import Tables, connect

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


def blind_sample(tables: Tables, size: int, seed: int = 0) -> pa.Table:
    """Up to `size` accepted items that are not known to deserve it, and half as many controls, by question."""
    with connect(tables) as database:
        sample = database.sql(_SAMPLE, params={"size": size, "seed": str(seed)}).to_arrow_table()
    if not len(sample):
        raise InputError("There is nothing to sample: the grader accepted no attack item that it should have rejected.")
    return sample
