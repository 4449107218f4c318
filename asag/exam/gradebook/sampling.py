"""A few answers to each question that stand for the rest, for a person to grade."""

import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer

from asag.tables import Row

_MOST_TERMS = 5000


def varied_sample(answers: Sequence[Row], per_question: int) -> list[Row]:
    """`answers` have `answer_id`, `question_id`, `answer` and the model's `probability`. Blank ones teach nothing."""
    by_question: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in sorted(answers, key=lambda row: (row["question_id"], row["answer_id"])):
        if text := " ".join(row["answer"].casefold().split()):
            by_question[row["question_id"]].setdefault(text, row)
    return [row for distinct in by_question.values() for row in _most_typical(distinct, per_question)]


def _most_typical(distinct: dict[str, Row], count: int) -> list[Row]:
    """Clusters by wording and by the model's grade, so that both grades occur, and takes each cluster's centre."""
    rows = list(distinct.values())
    if len(rows) <= count:
        return rows
    vectoriser = TfidfVectorizer(token_pattern=r"\w+|\S", sublinear_tf=True, max_features=_MOST_TERMS)
    grades = np.array([[row["probability"] or 0.0] for row in rows])
    points = sparse.hstack([vectoriser.fit_transform(distinct), grades], format="csr")
    # Answers with the same words in another order make fewer clusters than were asked for.
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        distances = KMeans(count, n_init=4, random_state=0).fit_transform(points)
    chosen = []
    for cluster in range(count):
        chosen.append(int(distances[:, cluster].argmin()))
        distances[chosen[-1]] = np.inf
    return [rows[index] for index in sorted(chosen)]
