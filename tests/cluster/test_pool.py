"""What a lost node does to a pool now and then, brought about every time on one machine."""

import os
import time
from dataclasses import dataclass

import pyarrow as pa
import pytest

from asag.engine.cluster.failures import is_lost_worker
from asag.engine.cluster.session import ray_session
from asag.recipe import ClusterSettings
from asag.runs.folder import RunFolder
from tests.cluster.network import wait_for
from tests.cluster.ray_cluster import ROOT


@dataclass
class DeadlyWork:
    """Its one parcel kills the actor, once the file `go` exists."""

    run: RunFolder
    files = ("answers.parquet",)

    def cut(self, file, answers):
        yield "parcel"

    def before_model(self, parcel):
        return parcel

    after_model = before_model

    def load_graders(self, device, threads):
        self.run.write_json("loaded", True)

    def through_model(self, parcel, graders):
        wait_for(lambda: self.run.exists("go"))
        os._exit(1)


@pytest.fixture
def ray(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    with ray_session():
        import ray

        yield ray


@pytest.fixture
def work(tmp_path):
    run = RunFolder(str(tmp_path))
    run.write_table("answers.parquet", pa.table({"answer": ["it is hot"]}))
    return DeadlyWork(run)


def failure_of_one_actor(work, cpus):
    from asag.engine.stream import stream

    with pytest.raises(Exception, check=is_lost_worker) as failure:
        list(stream(work, 1, ClusterSettings(device="cpu", cpus_per_actor=cpus)))
    return failure.value


def test_a_pool_that_failed_leaves_its_room_to_the_next(ray, work, monkeypatch):
    monkeypatch.setattr("asag.engine.stream._RETRIES", 0)
    cpus = int(ray.cluster_resources()["CPU"])
    work.run.write_json("go", True)

    # The error refers to the actor, which Ray therefore restarts.
    failure = failure_of_one_actor(work, cpus)

    # Long enough for the restarted actor to take its place again.
    time.sleep(5)
    assert ray.get(ray.remote(num_cpus=cpus)(lambda: "ran").remote(), timeout=60) == "ran", failure


def test_a_pool_ends_when_its_work_waits_for_an_actor_that_has_no_room(ray, work, monkeypatch):
    monkeypatch.setattr("asag.engine.pool._SECONDS_TO_RESTART", 15)
    cpus = int(ray.cluster_resources()["CPU"])

    @ray.remote(num_cpus=cpus)
    def keep_the_room():
        wait_for(lambda: False, seconds=120)

    @ray.remote(num_cpus=0)
    def queue_for_the_room():
        wait_for(lambda: work.run.exists("loaded"))
        keeping = keep_the_room.remote()
        ray.wait([keeping], timeout=3)
        work.run.write_json("go", True)
        ray.get(keeping)

    queue_for_the_room.remote()
    assert type(failure_of_one_actor(work, cpus)).__name__ == "StrandedActorError"
