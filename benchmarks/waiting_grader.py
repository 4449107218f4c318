"""Stands in for a slow model on a GPU. It is apart from the benchmark, so that its 64 actors need not import torch."""

import os
import time
from pathlib import Path
from typing import Any

_SECONDS_AN_ANSWER = 0.03


def grade(rows: list[dict[str, Any]]) -> list[float]:
    with Path(os.environ["NOTES"], os.environ["CUDA_VISIBLE_DEVICES"]).open("a") as note:
        print(len(rows), file=note)
    time.sleep(_SECONDS_AN_ANSWER * len(rows))
    return [0.5] * len(rows)
