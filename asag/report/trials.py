"""The search's trials: each one's best epoch, and its dev macro-F1 by epoch for the chart."""

import json
import math
from dataclasses import dataclass
from itertools import groupby

from asag.metrics.database import Database, rows
from asag.tables import Row

_TICK_STEPS = (1, 2, 5, 10, 20, 25)
_MOST_TICKS = 5


@dataclass(frozen=True)
class Trial:
    best: Row
    settings: list[str]
    scored_epochs: list[Row]


@dataclass(frozen=True)
class Search:
    trials: list[Trial]
    epochs: list[int]
    f1_ticks: list[int]


def trials(database: Database) -> Search | None:
    epochs = list(rows(database, "SELECT * FROM trials ORDER BY trial, epoch"))
    if not epochs:
        return None
    found = [_trial(list(group)) for _, group in groupby(epochs, key=lambda row: row["trial"])]
    return Search(
        trials=sorted(found, key=lambda trial: _merit(trial.best), reverse=True),
        epochs=sorted({row["epoch"] for row in epochs}),
        f1_ticks=_ticks([100 * row["dev_macro_f1"] for trial in found for row in trial.scored_epochs]),
    )


def _trial(epochs: list[Row]) -> Trial:
    best = max(epochs, key=_merit)
    settings = json.loads(best["settings"] or "{}")
    return Trial(
        best=best,
        settings=[f"{key}={value}" for key, value in settings.items() if key != "seed"],
        scored_epochs=[row for row in epochs if row["dev_macro_f1"] is not None],
    )


def _merit(epoch: Row) -> tuple[bool, float]:
    return bool(epoch["chosen"]), epoch["dev_macro_f1"] or 0.0


def _ticks(percents: list[float]) -> list[int]:
    """At least two round values that enclose the figures, or none when there is nothing to draw."""
    if not percents:
        return []
    step = next(step for step in _TICK_STEPS if max(percents) - min(percents) <= step * (_MOST_TICKS - 1))
    high = max(math.ceil(max(percents) / step), 1)
    low = min(math.floor(min(percents) / step), high - 1)
    return [step * index for index in range(low, high + 1)]
