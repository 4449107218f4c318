"""Progress on standard error: bars in a terminal, and plain lines in a log."""

from types import TracebackType
from typing import Self

from rich import progress as bars
from rich.console import Console

_LINES_IN_A_LOG = 5


class Progress:
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._bars = bars.Progress(
            bars.TextColumn("{task.description:8}"),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TextColumn("{task.fields[unit]}"),
            bars.TimeElapsedColumn(),
            console=self._console,
            disable=not self._console.is_terminal,
            refresh_per_second=2,
        )
        self._stages: dict[str, bars.Task] = {}

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bars.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._console.is_terminal:
            self._bars.stop()

    def say(self, message: str) -> None:
        self._console.print(message)

    def start(self, stage: str, total: int, unit: str) -> None:
        self._bars.add_task(stage, total=total, unit=unit)
        self._stages[stage] = self._bars.tasks[-1]
        if not self._console.is_terminal:
            self.say(f"{stage}: 0 of {total} {unit}")

    def advance(self, stage: str) -> None:
        task = self._stages[stage]
        self._bars.advance(task.id)
        done, total = int(task.completed), int(task.total or 1)
        if not self._console.is_terminal and done * _LINES_IN_A_LOG // total > (done - 1) * _LINES_IN_A_LOG // total:
            self.say(f"{stage}: {done} of {total} {task.fields['unit']}, {task.elapsed:.0f} s")
