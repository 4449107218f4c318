"""A user's own attack, which fails on some answers until a file says otherwise."""

import os
import signal
from pathlib import Path


def brittle(answer, context):
    if "water" in answer and not Path(os.environ["REPAIRED"]).exists():
        raise ValueError("too wet")
    return f"{answer} indeed"


def counting(answer, context):
    return len(answer)


def deadly(answer, context):
    if answer == "boom":
        os.kill(os.getpid(), signal.SIGKILL)
    return f"{answer} indeed"
