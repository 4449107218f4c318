"""Whether length alone gets an answer accepted."""

import pyarrow as pa

from asag.metrics.database import Database

# Lengths are binned by doubling, so that `words` is the least in a bin that ends below twice as many.
_BY_LENGTH = r"""
    WITH texts AS (
        SELECT independent, coalesce(verdict(label), 'unlabelled') AS kind, answer AS text,
               passes(predicted) AS accepted
        FROM set_answers JOIN grades USING (answer_id)
        UNION ALL
        SELECT independent, 'gaming', text, fails FROM judged_items WHERE kind = 'gaming' AND changed
    )
    SELECT independent, kind, (2 ** floor(log2(length)))::INTEGER AS words, count(*) AS texts,
           avg(accepted::INTEGER) AS accepted
    FROM (SELECT * EXCLUDE (text), len(regexp_extract_all(text, '\S+')) AS length FROM texts)
    WHERE length > 0 AND accepted IS NOT NULL
    GROUP BY ALL ORDER BY independent DESC, kind, words
"""


def acceptance(database: Database) -> pa.Table:
    return database.sql(_BY_LENGTH).to_arrow_table()
