"""Progress on standard error: bars in a terminal, and plain lines in a log."""

import time
from types import TracebackType
from typing import Self

from rich import progress as bars
from rich.console import Console

from asag.terminal import visible

# A log gets a line at each fifth of a stage, and more while the stage is slow.
_PARTS_OF_A_STAGE, _SECONDS_BETWEEN_LINES = 5, 30


class Progress:
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._bars = bars.Progress(
            bars.TextColumn("{task.description:8}"),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TextColumn("{task.fields[unit]}"),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.fields[left]}"),
            console=self._console,
            disable=not self._console.is_terminal,
            refresh_per_second=2,
        )
        self._stages: dict[str, _Stage] = {}

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bars.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._console.is_terminal:
            self._bars.stop()

    def say(self, message: str) -> None:
        self._console.print(visible(message))

    def start(self, stage: str, total: int | None, unit: str) -> None:
        """A total that is not yet known is None, until `resize`."""
        self._stages[stage] = _Stage(self._bars.add_task(stage, total=total, unit=unit, left=""), total, unit)
        if not self._console.is_terminal:
            self.say(f"{stage}: {self._stages[stage].count}")

    def advance(self, stage: str, count: int = 1) -> None:
        """A count of 0 is a sign of life."""
        state = self._stages[stage]
        state.advance(count)
        self._bars.update(state.bar, completed=state.done, total=state.total, left=state.time_left)
        is_due = state.part > state.part_said or time.monotonic() - state.said >= _SECONDS_BETWEEN_LINES
        if is_due and not self._console.is_terminal:
            state.said, state.part_said = time.monotonic(), state.part
            figures = [state.count, _duration(state.said - state.started)]
            self.say(f"{stage}: {', '.join(filter(None, [*figures, state.time_left]))}")

    def resize(self, stage: str, total: int) -> None:
        state = self._stages[stage]
        state.total = total
        self._bars.update(state.bar, total=total, left=state.time_left)


class _Stage:
    def __init__(self, bar: bars.TaskID, total: int | None, unit: str) -> None:
        self.bar, self.total, self.unit, self.done = bar, total, unit, 0
        self.started = self.said = time.monotonic()
        self.part_said = 0
        # The pace is taken from the first advance on, since starting workers takes long and happens once.
        self._paced_since, self._done_by_then = self.started, 0

    def advance(self, count: int) -> None:
        if not self.done:
            self._paced_since, self._done_by_then = time.monotonic(), count
        self.done += count

    @property
    def count(self) -> str:
        return "starting" if self.total is None else f"{self.done} of {self.total} {self.unit}"

    @property
    def part(self) -> int:
        return self.done * _PARTS_OF_A_STAGE // (self.total or 1)

    @property
    def time_left(self) -> str:
        if self.total is None or not self._done_by_then < self.done < self.total:
            return ""
        pace = (time.monotonic() - self._paced_since) / (self.done - self._done_by_then)
        return f"about {_duration(pace * (self.total - self.done))} left"


def _duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min" if seconds >= 120 else f"{seconds:.0f} s"
