"""Ending a job whose cluster has lost the nodes that it needs. Ray would wait for them for ever, in silence."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from asag.engine.cluster.failures import RESUMABLE
from asag.errors import InputError, JobError

_SECONDS_BETWEEN_CHECKS, _CHECKS_FAILED = 5.0, 6


@contextmanager
def while_it_fits(place: Callable[[], object]) -> Iterator[None]:
    """`place` raises an InputError when the job cannot be placed. A node has half a minute to come back."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    ended = threading.Event()
    refusals: list[InputError] = []

    def watch() -> None:
        while len(refusals) < _CHECKS_FAILED:
            if ended.wait(_SECONDS_BETWEEN_CHECKS):
                return
            try:
                place()
                refusals.clear()
            except InputError as refusal:
                refusals.append(refusal)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)

    # Ray's waits give way to a KeyboardInterrupt and to nothing else.
    usual = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except KeyboardInterrupt:
        if len(refusals) < _CHECKS_FAILED:
            raise
        raise JobError(f"The cluster has lost nodes. {refusals[-1]} {RESUMABLE}") from None
    finally:
        ended.set()
        watcher.join(_SECONDS_BETWEEN_CHECKS)
        signal.signal(signal.SIGUSR1, usual)
