"""What every reader hands on: rows under our column names, whose cells are not yet checked."""

import reprlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from asag.errors import InputError

_SHORT = reprlib.Repr()
_SHORT.maxstring = 80
_MOST_LISTED, _MOST_EXAMPLES = 30, 10


class Record(NamedTuple):
    where: str
    cells: dict[str, Any]


def shown(value: object) -> str:
    """A value as a message quotes it: on one line, and cut if it is long."""
    return _SHORT.repr(value)


def listed(values: Sequence[object]) -> str:
    return ", ".join(map(shown, values[:_MOST_LISTED])) + (", ..." if len(values) > _MOST_LISTED else "")


def some(names: Sequence[str], separator: str = ", ") -> str:
    """Names that are already fit to be shown."""
    more = f" and {len(names) - _MOST_EXAMPLES:,} more" if len(names) > _MOST_EXAMPLES else ""
    return separator.join(names[:_MOST_EXAMPLES]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def reported_at(where: str) -> Iterator[None]:
    """Puts the file and row in front of the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
