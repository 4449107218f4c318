"""An explainer and an attack that stop on request, so that a test can strike in the middle of a stage."""

import os
import time
from contextlib import contextmanager

import psutil

from asag.attribution.occlusion import explain
from tests.cluster.jobs import bucket_run
from tests.cluster.network import wait_for

SIGNALS = bucket_run("signals")
_calls = 0


def occlusion(grader, subjects, settings):
    _pause_at_call(2)
    return explain(grader, subjects, settings)


def shuffle(answer, context):
    _pause_at_call(2)
    return " ".join(context.random.sample(answer.split(), len(answer.split())))


def slowly(answer, context):
    time.sleep(0.002)
    return f"{answer} {context.random.random()}"


def _pause_at_call(number):
    global _calls
    _calls += 1
    if _calls == number and SIGNALS.exists("pause"):
        SIGNALS.write_json("paused", os.getpid())
        wait_for(lambda: not SIGNALS.exists("pause"))


@contextmanager
def paused(submit):
    """Gives the job, and the process of a worker that is in the middle of a shard."""
    SIGNALS.remove("paused")
    SIGNALS.write_json("pause", True)
    try:
        job = submit()
        job.until(lambda: SIGNALS.exists("paused"))
        yield job, psutil.Process(SIGNALS.read_json("paused"))
    finally:
        SIGNALS.remove("pause")
