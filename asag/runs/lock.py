"""One job at a time on a run folder, and one writer at a time on its ledger. Neither kind outlives a kill."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import pyarrow.fs as pafs
from filelock import FileLock, Timeout

from asag.errors import InputError
from asag.runs.folder import RunFolder

_RENEWAL_SECONDS = 2.0
_RENEWALS_MISSED = 8


def locked(run: RunFolder) -> AbstractContextManager[object]:
    return _file_lock(run) if run.is_local else _lease(run, ".leases")


def ledger_locked(run: RunFolder) -> AbstractContextManager[object]:
    """It is held briefly, so it is waited for."""
    return FileLock(run.path(".ledger.lock")) if run.is_local else _lease(run, ".ledger-leases")


def _busy(run: RunFolder) -> InputError:
    return InputError(f"Another job is working on {run}. Wait for it to end, or give another --out.")


def _file_lock(run: RunFolder) -> AbstractContextManager[object]:
    try:
        Path(run.root).mkdir(parents=True, exist_ok=True)
        return FileLock(run.path(".lock")).acquire(blocking=False)
    except Timeout:
        raise _busy(run) from None
    except OSError as error:
        raise InputError(f"Cannot write to {run}: {error.strerror}.") from None


@contextmanager
def _lease(run: RunFolder, folder: str) -> Iterator[None]:
    """Object storage has no locks, so a job keeps rewriting a file. It writes before it looks, so two never win."""
    own, ended = f"{folder}/{uuid.uuid4().hex}", threading.Event()

    def renew() -> None:
        while not ended.wait(_RENEWAL_SECONDS):
            with suppress(OSError):
                run.write_bytes(own, b"")
        with suppress(OSError):
            run.remove(own)

    run.write_bytes(own, b"")
    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        _outwait_others(run, own)
        yield
    finally:
        ended.set()
        # Storage that has gone away takes minutes to fail, and by then the lease has lapsed anyway.
        renewing.join(_RENEWAL_SECONDS * _RENEWALS_MISSED)


def _outwait_others(run: RunFolder, own: str) -> None:
    """A lease that stands still is a dead job's. Only the storage's times are compared, so no clock need be right."""
    first = _other_leases(run, own)
    for _ in range(_RENEWALS_MISSED if first else 0):
        time.sleep(_RENEWAL_SECONDS)
        if not (others := _other_leases(run, own)):
            return
        if others.items() - first.items():
            raise _busy(run)
    for name in first:
        run.remove(name)


def _other_leases(run: RunFolder, own: str) -> dict[str, int]:
    folder = own.partition("/")[0]
    found = run.filesystem.get_file_info(pafs.FileSelector(run.path(folder)))
    return {name: info.mtime_ns for info in found if (name := f"{folder}/{info.base_name}") != own}
