"""One job at a time on a run folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from asag.engine.run_folder import RunFolder
from asag.errors import InputError


@contextmanager
def locked(run: RunFolder) -> Iterator[None]:
    """The operating system drops the lock of a process that dies, so a killed job blocks nothing."""
    if not run.is_local:
        yield
        return
    try:
        Path(run.root).mkdir(parents=True, exist_ok=True)
        held = FileLock(run.path(".lock")).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another job is working on {run}. Wait for it to end, or give another --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {run}: {error.strerror}.") from None
    with held:
        yield
