"""The steps of every trial as one bar.

They travel through a queue, since Tune and its schedulers would take each report of a worker for an epoch.
"""

import time
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from ray.util.queue import Queue

from asag.progress import Progress

_SECONDS_BETWEEN_MESSAGES = 1.0


class StepsLeft(NamedTuple):
    trial: str
    steps: int


@dataclass
class StepSender:
    """A worker's end of the queue."""

    queue: Queue
    trial: str
    _sent_at: float | None = None

    def __call__(self, steps_left: int) -> None:
        now = time.monotonic()
        if self._sent_at is None or not steps_left or now - self._sent_at >= _SECONDS_BETWEEN_MESSAGES:
            self._sent_at = now
            self.queue.put_nowait(StepsLeft(self.trial, steps_left))


class StepBar:
    """Counts the steps that this job takes. A trial that has yet to start is taken to be as long as the others."""

    def __init__(self, progress: Progress, stage: str, trials: int) -> None:
        self._progress, self._stage, self._trials = progress, stage, trials
        self._at_first: dict[str, int] = {}
        self._left: dict[str, int] = {}
        self._done = 0
        progress.start(stage, None, "steps")

    def show(self, messages: list[StepsLeft]) -> None:
        taken = 0
        for trial, steps in messages:
            self._at_first.setdefault(trial, steps)
            before = self._left.get(trial, steps)
            # A new worker goes back to the start of its epoch, and those steps have been counted.
            self._left[trial] = min(before, steps)
            taken += before - self._left[trial]
        self._done += taken
        if self._at_first:
            to_start = (self._trials - len(self._left)) * round(fmean(self._at_first.values()))
            self._progress.resize(self._stage, self._done + sum(self._left.values()) + to_start)
        self._progress.advance(self._stage, taken)

    def end(self, trial: str) -> None:
        """Whether it finished, failed or was stopped."""
        self._left[trial] = 0
