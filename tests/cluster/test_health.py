"""What a lost node does to a job now and then, brought about every time on one machine."""

import logging
import os
import time
from dataclasses import dataclass

import pyarrow as pa
import pytest

from asag.errors import JobError
from asag.recipe import ClusterSettings
from asag.runs.folder import RunFolder
from tests.cluster.network import wait_for


@dataclass
class OneBlock:
    """Counts the starts of its model step, and has `step` do the rest of it."""

    run: RunFolder
    step: object

    def before_model(self, bundle, attempt):
        return pa.table({"bundle": [bundle]})

    def load_graders(self, device, threads):
        return None

    def through_model(self, block, graders, attempt):
        self.run.write_json(f"starts/{os.getpid()}-{time.monotonic()}", True)
        self.step(self.run)
        return block

    def after_model(self, block, attempt):
        return block


def die_and_then_fail(run):
    if len(run.files("starts")) == 1:
        os._exit(1)
    raise JobError("It cannot go on.")


def die_once_when_told(run):
    if len(run.files("starts")) == 1:
        wait_for(lambda: run.exists("go"))
        os._exit(1)


def warn_twice(run):
    for _ in range(2):
        logging.getLogger("asag").warning("A shortcut is off.")


def take_long(run):
    time.sleep(12)


@pytest.fixture
def run(tmp_path):
    return RunFolder(tmp_path)


@pytest.fixture
def cpus(ray):
    return int(ray.cluster_resources()["CPU"])


def through_one_actor(run, step, cpus, **settings):
    from asag.engine.stream import stream

    done = []
    stream(OneBlock(run, step), [0], ClusterSettings(device="cpu", cpus_per_actor=cpus, **settings), done.append)
    return [block["bundle"].to_pylist() for block in done]


def test_a_pool_that_failed_leaves_its_room_free(ray, run, cpus):
    with pytest.raises(Exception, match="cannot go on") as failure:
        through_one_actor(run, die_and_then_fail, cpus)
    # The error refers to the actor, which Ray would therefore keep.
    assert ray.get(ray.remote(num_cpus=cpus)(lambda: "ran").remote(), timeout=60) == "ran", failure


def test_a_new_pool_takes_the_work_that_waits_for_an_actor_with_no_room(ray, run, cpus, monkeypatch):
    @ray.remote(num_cpus=cpus)
    def keep_the_room():
        wait_for(lambda: run.exists("said"))

    @ray.remote(num_cpus=0)
    def queue_for_the_room():
        wait_for(lambda: run.files("starts"))
        keeping = keep_the_room.remote()
        ray.wait([keeping], timeout=2)
        run.write_json("go", True)
        ray.get(keeping)

    monkeypatch.setattr("asag.engine.health.warn", lambda line: run.exists("go") and run.write_json("said", line))
    queue_for_the_room.remote()
    assert through_one_actor(run, die_once_when_told, cpus, patience=4) == [[0]]
    assert "A new pool takes" in run.read_json("said")


def test_slow_work_is_left_alone_and_ray_warns_of_nothing(run, cpus, recwarn):
    assert through_one_actor(run, take_long, cpus, patience=4) == [[0]]
    assert len(run.files("starts")) == 1
    assert [str(it.message) for it in recwarn if "Ray" in it.category.__name__ or it.category is UserWarning] == []


def test_an_actors_warning_reaches_the_user_once(run, cpus, capsys):
    through_one_actor(run, warn_twice, cpus)
    assert capsys.readouterr().err.count("A shortcut is off.\n") == 1


def test_ending_a_pool_counts_against_no_answer(ray):
    from asag.engine.attempts import Attempt
    from asag.engine.roster import Roster

    roster = Roster({"work": [None, None, "answer"]})
    Attempt(roster, "work").hold("answer")
    assert roster.close() == {"work": [None, None, "answer"]}


def test_a_task_whose_node_went_before_it_started_ends_with_what_is_missing(cpus):
    from asag.engine.cluster.placement import Placement
    from asag.engine.health import run_on_workers

    assert run_on_workers(Placement(cpus, 0, 1, patience=2), lambda it: -it, [(1,), (2,)]) == [-1, -2]
    with pytest.raises(JobError, match=f"lost nodes.*of {cpus + 1} CPU"):
        run_on_workers(Placement(cpus + 1, 0, 1, patience=2), lambda it: -it, [(1,)])


def test_a_pool_whose_node_went_before_any_actor_was_up_is_sized_again(run, cpus, monkeypatch):
    from asag.engine.cluster.placement import Placement

    sizes = [Placement(cpus, 0, 1), Placement(cpus + 1, 0, 1, patience=2)]
    monkeypatch.setattr("asag.engine.health.place", lambda *_: sizes.pop())
    assert through_one_actor(run, str, cpus) == [[0]]
    assert sizes == []
