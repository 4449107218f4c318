"""Finding the answers that a step fails on, whether they raise an error or kill its process, and doing the others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from asag.draws import digest
from asag.errors import InputError, JobError, last_line
from asag.locations import without_credentials
from asag.runs.folder import RunFolder

ATTEMPTS = ".attempts"
# When this many answers have failed and none has worked, the fault is not theirs.
HOPELESS = 16
# A worker may be lost for reasons of its own, so work is only suspected once it has outlived two.
_PLAIN_STARTS = 2
_KILLED = "The worker died on this answer, perhaps for lack of memory."
_NOT_TRIED = f"Not tried, since {HOPELESS} answers of its shard failed and none worked. --allow-errors tries them all."

# Why each answer failed. A test set, which fails as one, has no id.
Failures = dict[str | None, str]


@dataclass
class Attempt:
    """A dead process reports nothing, so a worker notes in the run folder what it is about to do."""

    run: RunFolder
    name: str
    starts: int
    killers: list[list[str]]

    def note(self, *in_hand: list[str]) -> None:
        self.run.write_json(self.name, {"starts": self.starts, "killers": [*self.killers, *in_hand]})


@contextmanager
def attempting(run: RunFolder, work: str) -> Iterator[Attempt]:
    name = f"{ATTEMPTS}/{work}.json"
    before = run.read_json(name) if run.exists(name) else {}
    attempt = Attempt(run, name, before.get("starts", 0) + 1, before.get("killers", []))
    attempt.note()
    yield attempt
    run.remove(name)


def isolate(
    step: Callable[[pa.Table], pa.Table], table: pa.Table, attempt: Attempt, name: str, gives_up: bool
) -> tuple[list[pa.Table], Failures]:
    """Halves the answers until those that fail stand alone. Work that has killed workers goes one answer at a time.

    `name` tells the step from the attempt's others. If it `gives_up`, it stops once it looks hopeless.
    """
    is_suspected = attempt.starts > _PLAIN_STARTS
    ids = table["answer_id"].unique().to_pylist()
    failures: Failures = {answer_id: _KILLED for answer_id in ids if [name, answer_id] in attempt.killers}
    waiting = (
        [[answer_id] for answer_id in reversed(ids) if answer_id not in failures] if is_suspected and ids else [ids]
    )
    results: list[pa.Table] = []
    while waiting and not (gives_up and not results and len(failures) >= HOPELESS):
        part = waiting.pop()
        if is_suspected:
            attempt.note(*([name, answer_id] for answer_id in part))
        try:
            rows = table if len(part) == len(ids) else table.filter(pc.field("answer_id").isin(part))
            results.append(step(rows))
        except Exception as error:
            if _is_no_fault_of_the_answers(error):
                raise
            if len(part) > 1:
                # Shuffled, so that the first to be tried alone are not all to one question.
                part = sorted(part, key=digest)
                waiting += [part[len(part) // 2 :], part[: len(part) // 2]]
            else:
                failures[next(iter(part), None)] = without_credentials(f"{type(error).__name__}: {last_line(error)}")
    if is_suspected:
        attempt.note()
    return results, failures | {answer_id: _NOT_TRIED for part in waiting for answer_id in part}


def _is_no_fault_of_the_answers(error: Exception) -> bool:
    """A GPU that has failed stays failed for this process. By name, since text workers do not import torch."""
    is_gpu_failure = type(error).__name__ == "AcceleratorError" and "out of memory" not in str(error)
    return is_gpu_failure or isinstance(error, InputError | JobError)
