"""Finding the known cause of a job's end inside the errors that Ray wraps around it."""

from collections.abc import Iterator
from contextlib import contextmanager

from asag.errors import InputError, JobError, causes, last_line

RESUMABLE = "What was finished is kept, and the same command takes up from there."
WORKERS_DIED = (
    "Workers died again and again on the same work. If they ran out of memory, "
    f"lower batch_tokens or cluster.max_actors. {RESUMABLE}"
)
# By name, since Ray must not be imported before it is set up.
_LOST_WORKERS = {
    "RayActorError",
    "OutOfMemoryError",
    "WorkerCrashedError",
    "NodeDiedError",
    "ObjectLostError",
    "AcceleratorError",
}


@contextmanager
def causes_named() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise JobError(f"Interrupted. {RESUMABLE}") from None
    except Exception as error:
        for cause in causes(error):
            if type(cause) in (InputError, JobError):
                raise cause from None
            if isinstance(cause, OSError) and not hasattr(cause, "cause"):
                raise JobError(f"Reading or writing failed: {last_line(cause)} {RESUMABLE}") from error
            if type(cause).__name__ == "AcceleratorError":
                raise JobError(f"The GPU failed: {str(cause).strip().splitlines()[0]} {RESUMABLE}") from error
        if is_lost_worker(error):
            raise JobError(WORKERS_DIED) from error
        raise


def is_lost_worker(error: BaseException) -> bool:
    return any(kind.__name__ in _LOST_WORKERS for cause in causes(error) for kind in type(cause).__mro__)
