"""Finding the known cause of a job's end inside the errors that Ray wraps around it."""

from collections.abc import Iterator
from contextlib import contextmanager

from asag.errors import InputError, JobError

RESUMABLE = "What was finished is kept, and the same command takes up from there."
# By name, since Ray must not be imported before it is set up.
_LOST_WORKERS = {"RayActorError", "OutOfMemoryError", "WorkerCrashedError", "AcceleratorError"}


@contextmanager
def causes_named() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise JobError(f"Interrupted. {RESUMABLE}") from None
    except Exception as error:
        for cause in _causes(error):
            if type(cause) in (InputError, JobError):
                raise cause from None
            if isinstance(cause, OSError) and not hasattr(cause, "cause"):
                raise JobError(f"Reading or writing failed: {last_line(cause)} {RESUMABLE}") from error
        if is_lost_worker(error):
            raise JobError(
                "Workers died again and again on the same work. If they ran out of memory, "
                f"lower batch_tokens or cluster.max_actors. {RESUMABLE}"
            ) from error
        raise


def is_lost_worker(error: BaseException) -> bool:
    return any(kind.__name__ in _LOST_WORKERS for cause in _causes(error) for kind in type(cause).__mro__)


def last_line(error: BaseException) -> str:
    """As a sentence. Ray puts a whole traceback before it."""
    return f"{str(error).strip().rpartition(chr(10))[2].rstrip('.') or 'no message'}."


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error from a Ray task holds the worker's own as `cause`."""
    while error is not None:
        yield error
        error = getattr(error, "cause", None) or error.__cause__
