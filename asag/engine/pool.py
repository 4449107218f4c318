"""Keeping a pool of actors from hanging a job on a cluster that has lost a node.

Ray restarts a lost actor once there is room, and lets it live while anything refers to it. So an actor may wait for
room that its own pool holds, or take the room that the next pool needs.
"""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import ray
from ray.data._internal.execution.execution_callback import ExecutionCallback

_SECONDS_TO_RESTART = 60.0


@contextmanager
def actors_ended() -> Iterator[Callable[[], dict[str, Any]]]:
    """Gives the `ray_remote_args_fn` of a pool. No actor of that pool outlives the block.

    Ray Data only drops its own references to them, and the error that ended the pool holds others.
    """
    names: list[str] = []

    def name_actor() -> dict[str, Any]:
        names.append(f"asag-{uuid.uuid4().hex}")
        return {"name": names[-1]}

    try:
        yield name_actor
    finally:
        for name in names:
            # The name of an actor that is gone for good is unknown.
            with suppress(ValueError):
                ray.kill(ray.get_actor(name))


class StrandedActorError(Exception):
    """Work waits for an actor that has found no room to restart."""


class EndIfStranded(ExecutionCallback):
    """The pool goes on while other actors finish parcels, since a new one loses what they have in hand.

    That they are merely busy proves nothing: their output may be held up behind that of the lost actor.
    """

    def __init__(self) -> None:
        self._finished, self._since = 0, time.monotonic()

    def on_execution_step(self, executor: Any) -> None:
        (pool,) = [operator for operator in executor._topology if operator.get_autoscaling_actor_pools()]
        finished = pool.metrics.num_tasks_finished
        if finished > self._finished or not pool.get_actor_info().restarting:
            self._finished, self._since = finished, time.monotonic()
        elif time.monotonic() - self._since > _SECONDS_TO_RESTART:
            raise StrandedActorError
