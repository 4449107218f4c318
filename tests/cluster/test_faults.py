"""Each fault is a real kill -9, and the rows must be those of an undisturbed run."""

import re
from contextlib import ExitStack, contextmanager
from unittest.mock import Mock

import pytest

import asag
from tests.cluster.jobs import assert_as_undisturbed, bucket_run, one_stage, rows, search, written_at
from tests.cluster.network import is_alive, kill, wait_for
from tests.cluster.pauses import paused
from tests.rows import assert_same_rows

IMPATIENT = "--set=cluster.patience=8"


def stored_epochs(run):
    records = [run.read_json(name) for name in run.files("search") if name.endswith("record.json")]
    return [report for record in records for report in record["reports"]]


def assert_same_grader(run, undisturbed, course):
    assert_as_undisturbed(run, undisturbed, "trials")
    grades = asag.grade(asag.load_grader(run.location, precision="float32"), course)
    assert_same_rows(grades, rows(undisturbed, "grades"), "answer_id")


def training_workers(machine):
    return machine.processes("ray::RayTrainWorker")


def test_an_actor_dies_in_explain(cluster, undisturbed):
    run = bucket_run("actor")
    with paused(lambda: cluster.submit("explain", *one_stage(undisturbed, run))) as (job, actor):
        actor.kill()
    job.succeed()
    assert_as_undisturbed(run, undisturbed, "attributions")


@contextmanager
def unplugged(cluster, machines):
    for machine in machines:
        cluster.workers.remove(machine)
        machine.pull_the_plug()
    try:
        yield
    finally:
        for _ in machines:
            cluster.add_worker()


def assert_ends_with(job, reason):
    result = job.wait()
    assert result.status != 0
    assert re.search(f"asag: {reason}", result.log), result.log
    assert "Traceback" not in result.log


def test_a_sweep_loses_its_driver_its_storage_every_node_and_one_node_and_no_row(cluster, undisturbed):
    run = bucket_run("sweep")

    def submit(*options):
        return cluster.submit("attack", *one_stage(undisturbed, run), *options)

    with paused(submit) as (job, worker):
        job.until(lambda: run.files("attacks"))
        assert "Another job is working" in submit().wait().log
        kill(cluster.drivers())
        assert job.wait().status != 0
        wait_for(lambda: not is_alive(worker))
    finished = written_at(run, "attacks")
    assert 0 < len(finished) < len(undisturbed.files("attacks"))

    with paused(submit) as (job, _), cluster.without_storage():
        assert_ends_with(job, "Reading or writing failed: .*the same command")

    with paused(lambda: submit(IMPATIENT)) as (job, _), unplugged(cluster, [*cluster.workers]):
        assert_ends_with(job, "The cluster has lost nodes.*has 0 CPU and 0 GPU")

    # One CPU finishes the job.
    with ExitStack() as later:
        with paused(lambda: submit(IMPATIENT)) as (job, worker):
            later.enter_context(unplugged(cluster, [it for it in cluster.workers if worker in it.processes()]))
        assert len(cluster.workers) == 1
        job.succeed()

    assert finished.items() < written_at(run, "attacks").items()
    assert_as_undisturbed(run, undisturbed, "attacks")


def test_a_search_loses_its_driver_a_node_and_a_worker_and_no_epoch(cluster, undisturbed, tiny_model, course):
    run = bucket_run("search")

    def in_a_further_epoch(*options):
        before, job = len(stored_epochs(run)), cluster.submit("train", *search(tiny_model(), run), *options)
        job.until(lambda: len(stored_epochs(run)) > before)
        return job

    job = in_a_further_epoch()
    kill(cluster.drivers())
    job.wait()
    wait_for(lambda: not any(map(training_workers, cluster.workers)))
    first, *_ = stored_epochs(run)

    job = in_a_further_epoch(IMPATIENT)
    with unplugged(cluster, cluster.workers[:1]):
        assert_ends_with(job, r"The cluster has lost nodes. This job needs 2 worker\(s\)")

    # As after workers that ran out of memory, which is no reason to start the search again.
    job = in_a_further_epoch("--set=batch_tokens=1000")
    on_each_node = [training_workers(machine) for machine in cluster.workers]
    assert list(map(len, on_each_node)) == [1, 1]
    kill(on_each_node[0])
    assert len(stored_epochs(run)) < len(rows(undisturbed, "trials"))
    job.succeed()

    # An epoch that ran again would have taken another time.
    assert run.dataset("trials").to_table()["seconds"][0].as_py() == first["seconds"]
    assert_same_grader(run, undisturbed, course)


@pytest.mark.parametrize("later", [{"reports": [1, 2, 3]}, {}], ids=["longer", "shorter"])
def test_a_file_that_is_replaced_as_it_is_opened_is_read_whole(storage, later):
    reader, writer = bucket_run("replaced"), bucket_run("replaced")
    writer.write_json("record.json", {"reports": [1]})

    def open_and_replace(path):
        file = writer.filesystem.open_input_file(path)
        writer.write_json("record.json", later)
        return file

    reader.filesystem = Mock(wraps=writer.filesystem, open_input_file=open_and_replace)
    assert reader.read_json("record.json") == later
