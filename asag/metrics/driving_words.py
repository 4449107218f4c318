"""The words that move each question's grades most, either way."""

import pyarrow as pa

from asag.metrics.faithfulness import FLOOR_METHOD
from asag.runs.database import Database, rows
from asag.text import TextSettings
from asag.text.content import stop_words

_WORDS_EACH_WAY = 6

# `gradient-size` has no sign, so it cannot say which way a word pushes.
_WORDS = f"""
    WITH chosen AS (
        SELECT method, variant FROM attributions WHERE method NOT IN ($floor, 'gradient-size') AND len(words) > 0
        GROUP BY method, variant ORDER BY count(*) DESC, method <> 'ig', method, variant LIMIT 1
    ), explained AS (
        SELECT question_id, method, answer_id, words, count(*) OVER (PARTITION BY question_id) AS explained
        FROM attributions JOIN chosen USING (method, variant) JOIN answers USING (answer_id)
    )
    SELECT question_id, method, explained, lower(span.text) AS word, count(DISTINCT answer_id) AS answers,
           sum(span.score) / explained AS score
    FROM (SELECT * EXCLUDE (words), unnest(words) AS span FROM explained)
    WHERE span.score <> 0 AND NOT list_contains($stop_words, lower(span.text))
    GROUP BY question_id, method, explained, word
    QUALIFY row_number() OVER (PARTITION BY question_id, score > 0 ORDER BY abs(score) DESC, word) <= {_WORDS_EACH_WAY}
    ORDER BY question_id, score DESC, word
"""


def driving_words(database: Database, text: TextSettings) -> pa.Table:
    """A word's score is its sum over a question's explained answers, divided by their number."""
    if not list(rows(database, "SELECT 1 FROM attributions LIMIT 1")):
        return pa.table({})
    parameters = {"floor": FLOOR_METHOD, "stop_words": sorted(stop_words(text))}
    return database.sql(_WORDS, params=parameters).to_arrow_table()
