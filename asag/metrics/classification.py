"""How well the grades match the labels, in each evaluation set."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pyarrow as pa

from asag.metrics.resampling import or_none, question_interval, ratio
from asag.runs.database import SET_FIELDS, Database, labels_of, rows
from asag.tables import Row

MICRO = "micro"
MACRO = "macro"

CLASSIFICATION = pa.schema(
    [
        *SET_FIELDS,
        ("label", pa.string()),
        *((name, pa.float64()) for name in ("precision", "recall", "f1", "f1_low", "f1_high")),
        ("support", pa.int64()),
        ("questions", pa.int64()),
    ]
)
CONFUSION = pa.schema([*SET_FIELDS, ("label", pa.string()), ("predicted", pa.string()), ("answers", pa.int64())])

_COUNTS_BY_QUESTION = """
    SELECT corpus, split, independent, list(counts ORDER BY question_id) AS counts
    FROM (
        SELECT corpus, split, independent, question_id, {cells} AS counts
        FROM set_answers JOIN grades USING (answer_id)
        WHERE label IS NOT NULL
        GROUP BY corpus, split, independent, question_id
    )
    GROUP BY corpus, split, independent
    ORDER BY independent DESC, corpus, split
"""


def cell_counts(labels: int) -> str:
    """SQL for the confusion matrix as one list, by label and then by grade, the best first."""
    cells = product(reversed(range(labels)), repeat=2)
    return f"[{', '.join(f'count(*) FILTER (rank_of(label) = {y} AND rank_of(predicted) = {x})' for y, x in cells)}]"


def classification(database: Database) -> pa.Table:
    labels = labels_of(database)
    figures = [
        evaluation_set | row | {"questions": len(counts)}
        for evaluation_set, counts in _confusions_by_question(database)
        for row in _figures(counts, labels)
    ]
    return pa.Table.from_pylist(figures, CLASSIFICATION)


def confusion(database: Database) -> pa.Table:
    pairs = list(product(labels_of(database), repeat=2))
    cells = [
        evaluation_set | {"label": label, "predicted": predicted, "answers": int(answers)}
        for evaluation_set, counts in _confusions_by_question(database)
        for (label, predicted), answers in zip(pairs, counts.sum(axis=0).ravel(), strict=True)
    ]
    return pa.Table.from_pylist(cells, CONFUSION)


def macro_f1(matrices: np.ndarray) -> np.ndarray:
    return _macro(_by_label(matrices)["f1"])


def _confusions_by_question(database: Database) -> Iterator[tuple[Row, np.ndarray]]:
    """Each set, with its counts as question x label x grade."""
    size = len(labels_of(database))
    for row in rows(database, _COUNTS_BY_QUESTION.format(cells=cell_counts(size))):
        counts = np.array(row.pop("counts")).reshape(-1, size, size)
        yield row, counts


def _figures(counts: np.ndarray, labels: list[str]) -> Iterator[Row]:
    matrix = counts.sum(axis=0)
    by_label = _by_label(matrix)
    for index, label in enumerate(labels):
        figures = {name: or_none(values[index]) for name, values in by_label.items()}
        yield {"label": label, "support": int(matrix[index].sum()), **figures}

    support = int(matrix.sum())
    # With one label an answer, micro precision, recall and F1 are all the accuracy.
    yield {"label": MICRO, "support": support, **dict.fromkeys(by_label, or_none(ratio(matrix.trace(), matrix.sum())))}

    low, high = question_interval(counts, macro_f1)
    figures = {name: or_none(_macro(values)) for name, values in by_label.items()}
    yield {"label": MACRO, "support": support, "f1_low": low, "f1_high": high, **figures}


def _by_label(matrices: np.ndarray) -> dict[str, np.ndarray]:
    hits = np.diagonal(matrices, axis1=-2, axis2=-1)
    labelled, graded = matrices.sum(axis=-1), matrices.sum(axis=-2)
    return {"precision": ratio(hits, graded), "recall": ratio(hits, labelled), "f1": ratio(2 * hits, labelled + graded)}


def _macro(by_label: np.ndarray) -> np.ndarray:
    return ratio(np.nansum(by_label, axis=-1), (~np.isnan(by_label)).sum(axis=-1))
