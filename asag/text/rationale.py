"""ExASAG's rule for choosing the sentences that justify a grade."""

from collections.abc import Sequence

from asag.tables import CORRECT


def pick_rationale(scores: Sequence[float | None], predicted: str, k: int) -> list[int]:
    """The k sentences that push hardest toward the grade given, in reading order. Unscored sentences come last."""
    sign = 1 if predicted == CORRECT else -1
    strength = [float("-inf") if score is None else sign * score for score in scores]
    return sorted(sorted(range(len(scores)), key=lambda index: -strength[index])[:k])
