"""The search's trials: each one's best epoch, the best trial first, and its dev macro-F1 by epoch for the chart."""

import json
import math
from dataclasses import dataclass
from itertools import groupby

from asag.runs.database import Database, rows, scale_of
from asag.tables import Row
from asag.training.ranking import Quality, deciding_criterion, epoch_quality

_TICK_STEPS = (1, 2, 5, 10, 20, 25)
_MOST_TICKS = 5


@dataclass(frozen=True)
class Trial:
    best: Row
    settings: list[str]
    charted_epochs: list[Row]


@dataclass(frozen=True)
class TrialsView:
    """`decided_by` is the column that ranks the trials."""

    decided_by: str
    trials: list[Trial]
    epochs: list[int]
    f1_ticks: list[int]


def trials(database: Database) -> TrialsView | None:
    epochs = list(rows(database, "SELECT * FROM trials ORDER BY trial, epoch"))
    if not epochs:
        return None
    scored = scale_of(database).scored

    def standing(epoch: Row) -> tuple[bool, Quality]:
        # The recipe may rule out the epoch with the best figures, and the seeds' average is kept for its loss.
        return bool(epoch["chosen"]), epoch_quality(epoch, scored)

    by_trial = [list(group) for _, group in groupby(epochs, key=lambda row: row["trial"])]
    found = [_trial(group, max(group, key=standing)) for group in by_trial]
    return TrialsView(
        decided_by=deciding_criterion(scored).metric,
        trials=sorted(found, key=lambda trial: standing(trial.best), reverse=True),
        epochs=sorted({row["epoch"] for row in epochs}),
        f1_ticks=_ticks([100 * row["dev_macro_f1"] for trial in found for row in trial.charted_epochs]),
    )


def _trial(epochs: list[Row], best: Row) -> Trial:
    settings = json.loads(best["settings"] or "{}")
    return Trial(
        best=best,
        settings=[f"{key}={value}" for key, value in settings.items() if key != "seed"],
        charted_epochs=[row for row in epochs if row["dev_macro_f1"] is not None],
    )


def _ticks(percents: list[float]) -> list[int]:
    """At least two round values that enclose the figures, or none when there is nothing to draw."""
    if not percents:
        return []
    step = next(step for step in _TICK_STEPS if max(percents) - min(percents) <= step * (_MOST_TICKS - 1))
    high = max(math.ceil(max(percents) / step), 1)
    low = min(math.floor(min(percents) / step), high - 1)
    return [step * index for index in range(low, high + 1)]
