"""What a pool's workers tell the job: that they exist, that they are at work, what they have in hand, and warnings.

It is kept by an actor beside the driver, where a note takes a millisecond and outlives any worker's node.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import ray
from ray.exceptions import RayError

from asag.engine.attempts import Attempt, Starts, attempting
from asag.terminal import warn

_SECONDS_BETWEEN_SIGNS, _SECONDS_TO_ANSWER = 1.0, 10.0


class _Keeper:
    def __init__(self, notes: dict[str, Starts]) -> None:
        self._notes, self._actors, self._signs = notes, list[Any](), 0
        self._is_said: dict[str, bool] = {}

    def enrol(self, actor: Any) -> None:
        self._actors.append(actor)
        self.sign()

    def begin(self, work: str) -> Starts:
        self.sign()
        before = self._notes.get(work, [])
        self._notes[work] = [*before, None]
        return before

    def write(self, work: str, starts: Starts) -> None:
        self._notes[work] = starts

    def end(self, work: str) -> None:
        self._notes.pop(work, None)

    def sign(self) -> None:
        self._signs += 1

    def signs(self) -> int:
        return self._signs if self._actors else 0

    def add_warning(self, line: str) -> None:
        self._is_said.setdefault(line, False)

    def new_warnings(self) -> list[str]:
        lines = [line for line, is_said in self._is_said.items() if not is_said]
        self._is_said = dict.fromkeys(self._is_said, True)
        return lines

    def contents(self) -> tuple[dict[str, Starts], list[Any]]:
        return self._notes, self._actors


class _ToKeeper(logging.Handler):
    """Nothing that a worker prints reaches the user."""

    def __init__(self, keeper: Any) -> None:
        super().__init__(logging.WARNING)
        self._keeper = keeper

    def emit(self, record: logging.LogRecord) -> None:
        ray.get(self._keeper.add_warning.remote(record.getMessage()))


class Roster:
    """Of one pool. `notes` are those that the pool before it left."""

    def __init__(self, notes: dict[str, Starts]) -> None:
        here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
        self._keeper: Any = ray.remote(_Keeper).options(num_cpus=0, label_selector=here).remote(notes)

    def enrol_this_actor(self) -> None:
        """Fails once the pool has ended, so that an actor which starts late gives its room back."""
        ray.get(self._keeper.enrol.remote(ray.get_runtime_context().current_actor))
        logging.getLogger("asag").addHandler(_ToKeeper(self._keeper))

    @contextmanager
    def at_work(self, work: str) -> Iterator[Attempt]:
        done = threading.Event()

        def give_signs() -> None:
            while not done.wait(_SECONDS_BETWEEN_SIGNS):
                self._keeper.sign.remote()

        threading.Thread(target=give_signs, daemon=True).start()
        try:
            with attempting(self, work) as attempt:
                yield attempt
        finally:
            done.set()

    def begin(self, work: str) -> Starts:
        return list(ray.get(self._keeper.begin.remote(work)))

    def write(self, work: str, starts: Starts) -> None:
        ray.get(self._keeper.write.remote(work, starts))

    def end(self, work: str) -> None:
        self._keeper.end.remote(work)

    def signs_of_work(self) -> int:
        """Is 0 until the pool has an actor, and from then on grows while any worker is at work."""
        with suppress(RayError):
            return int(ray.get(self._keeper.signs.remote(), timeout=_SECONDS_TO_ANSWER))
        return 0

    def say_warnings(self) -> None:
        """Each once, however many actors gave it."""
        with suppress(RayError):
            warn(*ray.get(self._keeper.new_warnings.remote(), timeout=_SECONDS_TO_ANSWER))

    def close(self) -> dict[str, Starts]:
        """Ends the pool's actors, and returns the notes without the starts that this cuts short.

        Ray Data only drops its references to the actors. The error that ended the pool holds others, so Ray would keep
        them, and restart them in the room that the next pool needs.
        """
        self.say_warnings()
        notes, actors = dict[str, Starts](), list[Any]()
        with suppress(RayError):
            notes, actors = ray.get(self._keeper.contents.remote(), timeout=_SECONDS_TO_ANSWER)
        for actor in [self._keeper, *actors]:
            ray.kill(actor)
        return {work: starts[:-1] for work, starts in notes.items()}
