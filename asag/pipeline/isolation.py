"""Finding the answers that a step fails on, whether they raise an error or kill its process, and doing the others."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from asag.draws import digest
from asag.engine.attempts import Attempt, Starts
from asag.errors import InputError, JobError, last_line
from asag.locations import without_credentials
from asag.runs.folder import RunFolder

_ATTEMPTS = ".attempts"
# When this many answers have failed and none has worked, the fault is not theirs.
HOPELESS = 16
_KILLED = "The worker died on this answer, perhaps for lack of memory."
_NOT_TRIED = f"Not tried, since {HOPELESS} answers of its shard failed and none worked. --allow-errors tries them all."

# Why each answer failed. A test set, which fails as one, has no id.
Failures = dict[str | None, str]


@dataclass(frozen=True)
class StoredNotes:
    """For a job that is its own worker. If it is killed, the next one learns from them."""

    run: RunFolder

    def begin(self, work: str) -> Starts:
        before: Starts = self.run.read_json(_file(work)) if self.run.exists(_file(work)) else []
        self.write(work, [*before, None])
        return before

    def write(self, work: str, starts: Starts) -> None:
        self.run.write_json(_file(work), starts)

    def end(self, work: str) -> None:
        self.run.remove(_file(work))

    def forget(self) -> None:
        with suppress(OSError):
            self.run.remove(_ATTEMPTS)


def _file(work: str) -> str:
    return f"{_ATTEMPTS}/{work}.json"


def isolate(
    step: Callable[[pa.Table], pa.Table], table: pa.Table, attempt: Attempt, name: str, gives_up: bool
) -> tuple[list[pa.Table], Failures]:
    """Halves the answers until those that fail stand alone. Work that has killed workers goes one answer at a time.

    `name` tells the step from the attempt's others. If it `gives_up`, it stops once it looks hopeless.
    """
    results: list[pa.Table] = []
    failures: Failures = {}
    # None stands for all the answers, whose ids are not read unless one fails.
    waiting: list[list[str] | None] = [None]
    if attempt.is_suspected and len(table):
        failures = {answer_id: _KILLED for answer_id in _ids(table) if f"{name} {answer_id}" in attempt.killers}
        waiting = [[answer_id] for answer_id in reversed(_ids(table)) if answer_id not in failures]
    while waiting and not (gives_up and not results and len(failures) >= HOPELESS):
        part = waiting.pop()
        if attempt.is_suspected and part:
            attempt.hold(f"{name} {part[0]}")
        try:
            is_whole = part is None or len(table) == 1
            results.append(step(table if is_whole else table.filter(pc.field("answer_id").isin(part))))
        except Exception as error:
            if _is_no_fault_of_the_answers(error):
                raise
            # Shuffled, so that the first to be tried alone are not all to one question.
            part = sorted(part or _ids(table), key=digest)
            if len(part) > 1:
                waiting += [part[len(part) // 2 :], part[: len(part) // 2]]
            else:
                failures[next(iter(part), None)] = without_credentials(f"{type(error).__name__}: {last_line(error)}")
    if attempt.is_suspected:
        attempt.hold(None)
    return results, failures | {answer_id: _NOT_TRIED for part in waiting for answer_id in part or ()}


def _ids(table: pa.Table) -> list[str]:
    return list(table["answer_id"].unique().to_pylist())


def _is_no_fault_of_the_answers(error: Exception) -> bool:
    """A GPU that has failed stays failed for this process. By name, since text workers do not import torch."""
    is_gpu_failure = type(error).__name__ == "AcceleratorError" and "out of memory" not in str(error)
    return is_gpu_failure or isinstance(error, InputError | JobError)
