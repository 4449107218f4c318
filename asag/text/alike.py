"""Texts in groups that use much the same words."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from asag.text.words import lowered_words

# The cosine of their character n-grams.
_LEAST_LIKENESS, _ROWS_AT_ONCE = 0.45, 500


def alike_groups(texts: Sequence[str], weights: Sequence[int]) -> list[list[int]]:
    """The places of each group's texts, the heaviest group first. Each starts with its most typical text."""
    if not texts:
        return []
    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True, dtype=np.float32)
    pieces = vectoriser.fit_transform(" ".join(lowered_words(text)) or "?" for text in texts)
    parts = (pieces[start : start + _ROWS_AT_ONCE] for start in range(0, len(texts), _ROWS_AT_ONCE))
    is_near = sparse.vstack([part @ pieces.T >= _LEAST_LIKENESS for part in parts], "csr")
    left, groups = np.array(weights), []
    near_left = is_near @ left
    while left.any():
        centre = int(np.where(left > 0, near_left, -1).argmax())
        others = [it for it in is_near[centre].indices.tolist() if left[it] and it != centre]
        members = [centre, *(others[it] for it in np.argsort(-(pieces[others] @ pieces[centre].T).toarray().ravel()))]
        near_left -= is_near[members].T @ left[members]
        left[members] = 0
        groups.append(members)
    return groups
