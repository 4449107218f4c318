"""Telling what kills a worker. A dead process reports nothing, so a worker notes elsewhere what it is about to do."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from asag.engine.cluster.failures import WORKERS_DIED
from asag.errors import JobError

# A worker may be lost for reasons of its own, so one death proves nothing of its work or of the answer in its hand.
_DEATHS_THAT_PROVE = 2
# Ray would try again for ever.
_MOST_UNEXPLAINED_DEATHS = 8

# For each unfinished start of a piece of work, the one thing that the worker had in hand, if it went one at a time.
Starts = list[str | None]


class Notes(Protocol):
    """They outlive the worker."""

    def begin(self, work: str) -> Starts:
        """Adds a start with nothing in hand, and returns those before it."""

    def write(self, work: str, starts: Starts) -> None: ...
    def end(self, work: str) -> None: ...


class Attempt:
    def __init__(self, notes: Notes, work: str) -> None:
        self._notes, self._work, self._deaths = notes, work, notes.begin(work)
        self.is_suspected = len(self._deaths) >= _DEATHS_THAT_PROVE
        self.killers = {it for it, deaths in Counter(self._deaths).items() if it and deaths >= _DEATHS_THAT_PROVE}
        if sum(it not in self.killers for it in self._deaths) >= _MOST_UNEXPLAINED_DEATHS:
            raise JobError(WORKERS_DIED)

    def hold(self, in_hand: str | None) -> None:
        self._notes.write(self._work, [*self._deaths, in_hand])


@contextmanager
def attempting(notes: Notes, work: str) -> Iterator[Attempt]:
    yield Attempt(notes, work)
    notes.end(work)
