"""The one watch on a job's health. Ray waits for ever, in silence, for room that will never come.

Every wait for workers stands inside `watched`, so that a fault ends in progress or in a message.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import Any, TypeVar

import ray
from ray.util.placement_group import PlacementGroup, placement_group_table, remove_placement_group

from asag.engine.attempts import Starts
from asag.engine.cluster.failures import RESUMABLE, is_lost_worker
from asag.engine.cluster.placement import Placement, lack_of_room, live_nodes, place
from asag.engine.roster import Roster
from asag.errors import InputError, JobError
from asag.recipe import ClusterSettings
from asag.terminal import warn

_SECONDS_BETWEEN_LOOKS = 1.0
# A trial's workers move in at once, so this is ample on a busy machine too.
_SECONDS_EMPTY = 15.0
_FRUITLESS_POOLS = 2

_T = TypeVar("_T")


class _NoRoomError(Exception):
    """The nodes that are left cannot hold workers of the size in use."""


class _IdleError(Exception):
    """Work is left and nobody does any, as when it waits for an actor that has no room to restart."""


@contextmanager
def watched(placement: Placement, together: int = 1) -> Iterator[None]:
    """For a wait on workers of this size, of which `together` must run at the same time."""
    try:
        with _interrupted_by(_Watch(placement, together)):
            yield
    except _NoRoomError as error:
        raise _lost_nodes(error) from None


def run_on_workers(placement: Placement, function: Callable[..., _T], calls: Iterable[tuple[Any, ...]]) -> list[_T]:
    """One task for each tuple of arguments."""
    task = ray.remote(num_cpus=placement.cpus, num_gpus=placement.gpus)(function)
    with watched(placement):
        return list(ray.get([task.remote(*arguments) for arguments in calls]))


def run_pools(cluster: ClusterSettings, left: Sized, run_pool: Callable[[Placement, Roster], None]) -> None:
    """`run_pool` empties `left`. If it cannot, a new pool takes over, sized for the nodes that there are then."""
    notes: dict[str, Starts] = {}
    fruitless, most_idle = 0, 2 * cluster.patience
    while before := len(left):
        try:
            placement = place(cluster, before)
        except InputError as refusal:
            raise _lost_nodes(refusal) from None
        nodes, roster = live_nodes().keys(), Roster(notes)
        try:
            with _interrupted_by(_Watch(placement, 1, roster, most_idle)):
                return run_pool(placement, roster)
        except _NoRoomError:
            pass
        except _IdleError:
            warn(f"No worker has been at work for {most_idle:g} s. A new pool takes the shards that are left.")
            # The cluster may only be busy, or slow to start a worker.
            most_idle *= 2 if len(left) == before else 1
        except Exception as error:
            # A lost node is no sign that the work itself kills workers.
            fruitless = fruitless + 1 if len(left) == before and nodes <= live_nodes().keys() else 0
            if not is_lost_worker(error) or fruitless == _FRUITLESS_POOLS:
                raise
            warn("Workers were lost. A new pool takes the shards that are left.")
        finally:
            notes = roster.close()
    return None


def _lost_nodes(lack: Exception) -> JobError:
    return JobError(f"The cluster has lost nodes. {lack} {RESUMABLE}")


class _Watch:
    def __init__(self, placement: Placement, together: int, roster: Roster | None = None, most_idle: float = 0) -> None:
        self._placement, self._together, self._roster, self._most_idle = placement, together, roster, most_idle
        self._fitted_at = self._worked_at = time.monotonic()
        self._signs, self._said = 0, ""
        self._earlier_groups = set(placement_group_table())
        self._empty_since: dict[str, float] = {}

    def look(self) -> None:
        """Raises the reason why the wait must end."""
        now = time.monotonic()
        self._free_abandoned_groups(now)
        if self._roster:
            self._roster.say_warnings()
        if self._roster and (signs := self._roster.signs_of_work()) > self._signs:
            self._signs, self._worked_at = signs, now
        if lack := lack_of_room(self._placement, self._together):
            self._worked_at = now
        else:
            self._fitted_at = now
        if now - self._fitted_at > self._placement.patience:
            if not self._placement.grows:
                raise _NoRoomError(lack)
            self._say("Waiting for the autoscaler to start the nodes that this job needs.")
        elif self._roster and now - self._worked_at > self._most_idle:
            if self._signs:
                raise _IdleError
            self._say("Waiting for a first worker. Other jobs may be holding the cluster's CPUs or GPUs.")

    def _say(self, line: str) -> None:
        if line != self._said:
            self._said = line
            warn(line)

    def close(self) -> None:
        for group in self._own_groups():
            _remove(group)

    def _free_abandoned_groups(self, now: float) -> None:
        """The placement group of a trial that Tune has stopped outlives it, and later work would wait for its room.

        Ray Train removes it only where a dashboard runs, and never if the trial was still starting.
        """
        groups = self._own_groups()
        free = ray.available_resources() if groups else {}
        empty = [group for group, cpus in groups.items() if free.get(f"CPU_group_{group}") == cpus]
        self._empty_since = {group: self._empty_since.get(group, now) for group in empty}
        for group, since in self._empty_since.items():
            if now - since > _SECONDS_EMPTY:
                _remove(group)

    def _own_groups(self) -> dict[str, float]:
        """The CPUs of the groups that this job has made under the watch. A group's id ends with that of its job."""
        job = ray.get_runtime_context().get_job_id()
        groups: dict[str, Any] = placement_group_table()
        cpus = {
            group: sum(bundle.get("CPU", 0) for bundle in about["bundles"].values())
            for group, about in groups.items()
            if group.endswith(job) and group not in self._earlier_groups and about["state"] != "REMOVED"
        }
        return {group: count for group, count in cpus.items() if count}


def _remove(group: str) -> None:
    remove_placement_group(PlacementGroup(ray.PlacementGroupID(bytes.fromhex(group))))


@contextmanager
def _interrupted_by(watch: _Watch) -> Iterator[None]:
    """Looks from a thread, and ends the block with what a look raises. Only the main thread can be interrupted."""
    ended, faults = threading.Event(), list[Exception]()
    is_main = threading.current_thread() is threading.main_thread()

    def look() -> None:
        try:
            while not ended.wait(_SECONDS_BETWEEN_LOOKS):
                watch.look()
        except Exception as fault:
            if is_main and not ended.is_set():
                faults.append(fault)
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)
            elif not ended.is_set():
                warn(f"This job may wait for ever, and only a job in the main thread can end itself. {fault}")

    def interrupt(*_: object) -> None:
        # Ray's waits give way to this and to nothing else.
        if not ended.is_set():
            raise KeyboardInterrupt

    usual = signal.signal(signal.SIGUSR1, interrupt) if is_main else None
    watcher = threading.Thread(target=look, daemon=True)
    watcher.start()
    try:
        yield
    except KeyboardInterrupt:
        if not faults:
            raise
    finally:
        ended.set()
        watcher.join(_SECONDS_BETWEEN_LOOKS)
        if is_main:
            signal.signal(signal.SIGUSR1, usual)
        watch.close()
    if faults:
        raise faults[0]
