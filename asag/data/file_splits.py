"""The splits that a data set's files are named after, as in train-00000-of-00001.parquet or test_ua/0.csv."""

import re
from collections.abc import Sequence

from asag.data.cells import SPLITS
from asag.data.storage import StoredFile

_MOST_WORDS = 3


def splits_by_name(files: Sequence[StoredFile]) -> dict[str, str]:
    """By each file's name. There must be two splits at least, since a teacher's "test 1.csv" is no split."""
    found = {file.name: split for file in files if (split := _split_in(file.within))}
    return found if len(set(found.values())) > 1 else {}


def _split_in(path: str) -> str | None:
    """The longest name wins, so that "test-ua" is not "test", and then the one nearest to the end."""
    words = re.findall(r"[a-z]+", path.casefold())
    runs = (
        words[at : at + length] for length in range(_MOST_WORDS, 0, -1) for at in range(len(words) - length, -1, -1)
    )
    return next((SPLITS[name] for run in runs if (name := "".join(run)) in SPLITS), None)
