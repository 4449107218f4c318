"""Environment variables for the processes that asag owns."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# OpenMP's threads spin while they wait for each other, which on a busy machine keeps the awaited one off its core.
# Torch reads this as it is imported. The user's own GOMP_SPINCOUNT or KMP_BLOCKTIME comes before it.
THREAD_DEFAULTS = {} if "OMP_WAIT_POLICY" in os.environ else {"OMP_WAIT_POLICY": "PASSIVE"}


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Sets these variables, and afterwards puts back what they were."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
