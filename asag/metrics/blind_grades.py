"""Whether people accept the attack items that the model accepted."""

import numpy as np
import pyarrow as pa

from asag.metrics.database import Database, rows
from asag.metrics.resampling import figure_with_interval, interval_fields
from asag.metrics.undefined import ratio
from asag.tables import CORRECT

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


def blind_grades(database: Database) -> pa.Table:
    found = []
    for row in rows(database, _COUNTS):
        counts = np.array(row.pop("counts"))
        share = figure_with_interval("accepted_by_people", counts, lambda totals: ratio(*totals.T))
        found.append(row | {"grades": int(counts[:, 1].sum())} | share)
    return pa.Table.from_pylist(found, BLIND)
