"""Two graders on the same answers and attack items, with paired intervals and a paired test."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from asag.errors import InputError
from asag.metrics.classification import cell_counts, macro_f1
from asag.metrics.resampling import figure_with_interval, interval_fields, or_none, ratio, swap_test
from asag.runs.database import Database, Tables, connect, labels_of, rows
from asag.tables import Row

COMPARISON = pa.schema(
    [
        *((name, pa.string()) for name in ("measure", "attack", "variant", "kind")),
        ("trained_on", pa.bool_()),
        ("items", pa.int64()),
        ("first", pa.float64()),
        ("second", pa.float64()),
        *interval_fields("difference"),
        ("p_value", pa.float64()),
        ("method", pa.string()),
    ]
)

_GRADED = """
    SELECT answer_id, question_id, answer, label, predicted, split, independent
    FROM set_answers JOIN grades USING (answer_id) WHERE label IS NOT NULL
"""
# An item's text may depend on the run's other answers. Only a search is meant to write each grader its own.
_ITEMS = """
    SELECT item_id, question_id, attack, variant, kind, trained_on, fails, failed_before, split, independent,
           CASE WHEN queries IS NULL THEN hash(text) ELSE 0 END AS wording
    FROM judged_items
"""
_CHOSEN = """
    CASE WHEN len($splits::VARCHAR[]) = 0 THEN first.independent AND second.independent
         ELSE list_contains($splits::VARCHAR[], first.split) AND list_contains($splits::VARCHAR[], second.split) END
"""
_GRADE_COUNTS = f"""
    WITH pairs AS (
        SELECT question_id, label, first.predicted AS one, second.predicted AS other
        FROM first JOIN second USING (answer_id, question_id, answer, label) WHERE {_CHOSEN}
    )
    SELECT list(counts ORDER BY question_id, side) AS counts
    FROM (
        SELECT question_id, side, {{cells}} AS counts
        FROM (UNPIVOT pairs ON one, other INTO NAME side VALUE predicted) GROUP BY question_id, side
    )
    HAVING count(*) > 0
"""
_FAULTS = "[count(*), count(*) FILTER ({0}.fails), count({0}.failed_before), count(*) FILTER ({0}.failed_before)]"
_ITEM_COUNTS = f"""
    SELECT attack, variant, kind, trained_on, list(counts ORDER BY question_id) AS counts
    FROM (
        SELECT first.attack, first.variant, first.kind, second.trained_on, first.question_id,
               [{_FAULTS.format("first")}, {_FAULTS.format("second")}] AS counts
        FROM first JOIN second USING (item_id, question_id, wording) WHERE {_CHOSEN} GROUP BY 1, 2, 3, 4, 5
    )
    GROUP BY attack, variant, kind, trained_on
    ORDER BY kind, trained_on DESC, attack, variant
"""
_EXPLAINED = """
    SELECT answer_id, question_id, answer, method, variant, split, independent,
           word_comprehensiveness - word_sufficiency AS faithfulness
    FROM attributions JOIN set_answers USING (answer_id) WHERE word_comprehensiveness IS NOT NULL
"""
_FAITHFULNESS_SUMS = f"""
    SELECT method, variant, sum(answers)::BIGINT AS items, list(sums ORDER BY question_id) AS sums
    FROM (
        SELECT method, variant, question_id, count(*) AS answers,
               [[answers, sum(first.faithfulness)], [answers, sum(second.faithfulness)]] AS sums
        FROM first JOIN second USING (answer_id, question_id, answer, method, variant) WHERE {_CHOSEN} GROUP BY 1, 2, 3
    )
    GROUP BY method, variant ORDER BY method, variant
"""


def compare(first: Tables, second: Tables, splits: Sequence[str] = ()) -> pa.Table:
    """Over what both runs hold of `splits`, pooled. By default those are the sets that neither grader trained on."""
    with connect(first) as one, connect(second) as other, connect({"scale": first.get("scale")}) as both:
        if (labels := labels_of(one)) != labels_of(other):
            raise InputError("The two graders give different labels, so their grades cannot be paired.")

        def paired(each: str, sql: str) -> list[Row]:
            for name, database in (("first", one), ("second", other)):
                both.execute(f"CREATE OR REPLACE TABLE {name} AS SELECT * FROM {_stream(both, database, each)}")
            return list(rows(both, sql, {"splits": list(splits)}))

        graded = paired(_GRADED, _GRADE_COUNTS.format(cells=cell_counts(len(labels))))
        found = [figures for row in graded for figures in _grading(row, len(labels))]
        found += [figures for row in paired(_ITEMS, _ITEM_COUNTS) for figures in _attack(row)]
        found += map(_faithfulness, paired(_EXPLAINED, _FAITHFULNESS_SUMS))
    if not found:
        where = f"the splits {', '.join(splits)}" if splits else "a test set (--split names any other)"
        raise InputError(f"The two runs share no labelled grades and no attack items in {where}.")
    return pa.Table.from_pylist(found, COMPARISON)


def _stream(target: Database, source: Database, sql: str) -> str:
    """Into a DuckDB table, which spills to disk when it must."""
    target.register("stream", source.sql(sql).to_arrow_reader())
    return "stream"


def _grading(row: Row, labels: int) -> Iterator[Row]:
    counts = np.array(row["counts"]).reshape(-1, 2, labels, labels)
    yield {"measure": "macro-f1", "items": int(counts.sum()) // 2} | _paired(counts, macro_f1)


def _attack(row: Row) -> Iterator[Row]:
    counts = np.array(row.pop("counts"))
    # Both runs have the same items.
    items, _, with_original, _ = counts.sum(axis=0).max(axis=0)
    row["items"] = int(items)
    yield row | {"measure": "rate"} | _paired(counts, _rate)
    if row["kind"] == "gaming" and with_original:
        yield row | {"measure": "gain"} | _paired(counts, _gain)


def _faithfulness(row: Row) -> Row:
    return row | {"measure": "faithfulness"} | _paired(np.array(row["sums"]), lambda totals: ratio(*totals.T[::-1]))


def _rate(totals: np.ndarray) -> np.ndarray:
    items, fails, _, _ = totals.T
    return ratio(fails, items)


def _gain(totals: np.ndarray) -> np.ndarray:
    _, fails, with_original, failed_before = totals.T
    return ratio(fails - failed_before, with_original)


def _paired(counts: np.ndarray, figure: Callable[[np.ndarray], np.ndarray]) -> Row:
    """`counts` has the questions along its first axis and the two runs along its second. Figures are in percent."""
    side = 1 - counts.ndim

    def difference(totals: np.ndarray) -> np.ndarray:
        return 100 * (figure(totals.take(1, side)) - figure(totals.take(0, side)))

    one, other = (or_none(100 * figure(totals)) for totals in counts.sum(axis=0))
    interval = figure_with_interval("difference", counts, difference)
    return {"first": one, "second": other, "p_value": swap_test(counts, difference)} | interval
