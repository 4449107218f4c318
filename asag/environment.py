"""The settings of the processes that asag owns."""

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# OpenMP's threads spin while they wait for each other, which on a busy machine keeps the awaited one off its core.
# Torch reads this as it is imported. The user's own GOMP_SPINCOUNT or KMP_BLOCKTIME comes before it.
THREAD_DEFAULTS = {} if "OMP_WAIT_POLICY" in os.environ else {"OMP_WAIT_POLICY": "PASSIVE"}


def collect_rarely() -> None:
    """Python looks for cycles after every 700 new objects, which is a sixth of the time of imports and of text work."""
    gc.set_threshold(100_000)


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
