"""What each attack does to accuracy (Willms and Padó 2022)."""

from itertools import product

import numpy as np
import pyarrow as pa

from asag.metrics.resampling import or_none, question_interval, ratio
from asag.runs.database import SET_FIELDS, Database, labels_of, rows
from asag.tables import Row

ALL = "all"
CHANGED = "changed"

ATTACK_EFFECTS = pa.schema(
    [
        *SET_FIELDS,
        *((name, pa.string()) for name in ("attack", "variant", "label", "scope")),
        ("items", pa.int64()),
        ("questions", pa.int64()),
        *(
            (name, pa.float64())
            for name in ("accuracy_before", "accuracy_after", "change", "change_low", "change_high")
        ),
    ]
)

# An item takes its set from its answer, because only `roles` knows which answers trained the grader.
_COUNTS_BY_QUESTION = """
    SELECT corpus, split, independent, attack, variant,
           list(question ORDER BY question, label, changed) AS questions,
           list(label ORDER BY question, label, changed) AS labels,
           list(changed ORDER BY question, label, changed) AS changed,
           list(counts ORDER BY question, label, changed) AS counts
    FROM (
        SELECT answer.corpus, answer.split, independent, attack, variant, item.label, changed,
               dense_rank() OVER (ORDER BY answer.question_id) AS question,
               [count(*),
                count(*) FILTER (original_predicted = item.label),
                count(*) FILTER (predicted = item.label)] AS counts
        FROM attacks AS item JOIN set_answers AS answer USING (answer_id)
        WHERE item.label IS NOT NULL AND kind IS DISTINCT FROM 'flip' AND queries IS NULL
        GROUP BY answer.corpus, answer.split, independent, attack, variant, answer.question_id, item.label, changed
    )
    GROUP BY corpus, split, independent, attack, variant
    ORDER BY independent DESC, corpus, split, attack, variant
"""


def attack_effects(database: Database) -> pa.Table:
    effects, known = [], labels_of(database)
    for row in rows(database, _COUNTS_BY_QUESTION):
        _, questions = np.unique(row.pop("questions"), return_inverse=True)
        labels, counts = np.array(row.pop("labels")), np.array(row.pop("counts"))
        changed = np.array(row.pop("changed"), dtype=bool)
        for scope, label in product((ALL, CHANGED), (ALL, *known)):
            kept = ((labels == label) | (label == ALL)) & (changed | (scope == ALL))
            by_question = np.zeros((questions.max() + 1, counts.shape[1]), dtype=np.int64)
            np.add.at(by_question, questions[kept], counts[kept])
            effects.append(row | {"label": label, "scope": scope} | _effect(by_question))
    return pa.Table.from_pylist(effects, ATTACK_EFFECTS)


def _effect(by_question: np.ndarray) -> Row:
    """From each question's items, and how many of them were graded as labelled before and after."""
    totals = by_question.sum(axis=0)
    items, right_before, right_after = totals
    low, high = question_interval(by_question, _change)
    return {
        "items": int(items),
        "questions": int(by_question.any(axis=1).sum()),
        "accuracy_before": or_none(ratio(right_before, items)),
        "accuracy_after": or_none(ratio(right_after, items)),
        "change": or_none(_change(totals)),
        "change_low": low,
        "change_high": high,
    }


def _change(totals: np.ndarray) -> np.ndarray:
    items, right_before, right_after = totals.T
    return ratio(100 * (right_after - right_before), items)
