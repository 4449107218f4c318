"""Sizes far above real use, past which input is refused before it can exhaust the memory."""

from asag.errors import InputError

MAX_ANSWER_CHARACTERS = 100_000
# A cell may hold markup too, and a pasted picture.
MAX_CELL_CHARACTERS = 2_000_000
MAX_CELLS = 50_000_000
MAX_ANSWERS = 10_000_000
MAX_BYTES = 2**30


def check_bytes(what: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{what} is {size:,} bytes, past the limit of {MAX_BYTES:,}. Split it into several runs.")


def check_cell_count(name: str, count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"{name} spans {count:,} cells, past the limit of {MAX_CELLS:,}. Look for a stray cell.")


def check_answer_count(name: str, count: int) -> None:
    if count > MAX_ANSWERS:
        raise InputError(
            f"{name} has at least {count:,} answers, past the limit of {MAX_ANSWERS:,}. Split it into several runs."
        )
