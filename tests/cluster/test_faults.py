"""Each fault is a real kill -9, and the rows must be those of an undisturbed run."""

import re

import asag
from tests.cluster.jobs import assert_as_undisturbed, bucket_run, one_stage, rows, search, written_at
from tests.cluster.network import is_alive, kill, wait_for
from tests.cluster.pauses import paused
from tests.rows import assert_same_rows


def has_stored_an_epoch(run):
    return any(name.endswith("record.json") for name in run.files("search"))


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


def test_the_driver_dies_in_attack_and_only_then_may_another_job_take_the_run(cluster, undisturbed):
    run = bucket_run("driver")
    with paused(lambda: cluster.submit("attack", *one_stage(undisturbed, run))) as (job, worker):
        job.until(lambda: run.files("attacks"))
        assert "Another job is working" in cluster.submit("attack", *one_stage(undisturbed, run)).wait().log
        kill(cluster.drivers())
        assert job.wait().status != 0
        wait_for(lambda: not is_alive(worker))
    finished = written_at(run, "attacks")
    assert 0 < len(finished) < len(undisturbed.files("attacks"))

    cluster.submit("attack", *one_stage(undisturbed, run)).succeed()

    assert finished.items() < written_at(run, "attacks").items()
    assert_as_undisturbed(run, undisturbed, "attacks")


def test_a_training_worker_dies_in_a_search(cluster, undisturbed, tiny_model, course):
    run = bucket_run("training-worker")
    job = cluster.submit("train", *search(tiny_model(), run))
    job.until(lambda: has_stored_an_epoch(run))
    on_each_node = [training_workers(machine) for machine in cluster.workers]
    assert list(map(len, on_each_node)) == [1, 1]
    kill(on_each_node[0])
    job.succeed()
    assert_same_grader(run, undisturbed, course)


def test_the_driver_dies_in_a_search(cluster, undisturbed, tiny_model, course):
    run = bucket_run("search-driver")
    job = cluster.submit("train", *search(tiny_model(), run))
    job.until(lambda: has_stored_an_epoch(run))
    kill(cluster.drivers())
    job.wait()
    wait_for(lambda: not any(map(training_workers, cluster.workers)))
    (record,) = [run.read_json(name) for name in run.files("search") if name.endswith("record.json")]
    assert not record["finished"]

    # As after workers that ran out of memory, which is no reason to start the search again.
    cluster.submit("train", *search(tiny_model(), run), "--set=batch_tokens=1000").succeed()

    # An epoch that ran again would have taken another time.
    seconds = run.dataset("trials").to_table()["seconds"].to_pylist()
    assert seconds[0] == record["reports"][0]["seconds"]
    assert_same_grader(run, undisturbed, course)


def test_the_storage_goes_away(cluster, undisturbed):
    run = bucket_run("storage")
    with paused(lambda: cluster.submit("attack", *one_stage(undisturbed, run))) as (job, _), cluster.without_storage():
        log = job.wait().log
    assert re.search(r"asag: Reading or writing failed: .*the same command", log)
    assert "Traceback" not in log

    cluster.submit("attack", *one_stage(undisturbed, run)).succeed()
    assert_as_undisturbed(run, undisturbed, "attacks")


def test_a_node_dies_in_attack_and_one_cpu_finishes_the_job(cluster, undisturbed):
    run = bucket_run("node")
    with paused(lambda: cluster.submit("attack", *one_stage(undisturbed, run))) as (job, worker):
        (machine,) = [machine for machine in cluster.workers if worker in machine.processes()]
        machine.pull_the_plug()
    cluster.workers.remove(machine)
    try:
        job.succeed()
    finally:
        cluster.add_worker()
    assert_as_undisturbed(run, undisturbed, "attacks")


def test_a_cluster_that_loses_every_worker_ends_the_job_with_the_reason(cluster, undisturbed):
    with paused(lambda: cluster.submit("attack", *one_stage(undisturbed, bucket_run("no-nodes")))) as (job, _):
        while cluster.workers:
            cluster.workers.pop().pull_the_plug()
    try:
        log = job.wait().log
    finally:
        cluster.add_worker()
        cluster.add_worker()
    assert re.search(r"asag: .*has 0 CPU and 0 GPU", log)
    assert "Traceback" not in log
