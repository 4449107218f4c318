from contextlib import suppress

import pyarrow as pa
import pytest
import torch

import asag
from asag.engine.attempts import attempting
from asag.errors import JobError
from asag.pipeline.isolation import StoredNotes, isolate
from asag.runs.folder import RunFolder
from tests.rows import assert_same_rows
from tests.tiny_models import answers_of


@pytest.fixture
def attempt(tmp_path):
    with attempting(StoredNotes(RunFolder(tmp_path)), "work") as begun:
        yield begun


def with_little_memory(grader, tokens):
    def allocate(network, arguments):
        if arguments[0].mask.sum() > tokens:
            torch.empty(2**60, dtype=torch.uint8)

    grader.network.register_forward_pre_hook(allocate)
    return grader


@pytest.mark.parametrize("compute", [asag.grade, lambda *given: asag.explain(*given, "ig")])
def test_a_batch_that_does_not_fit_is_split_and_only_an_answer_that_never_fits_fails(tiny_model, compute, attempt):
    answers = answers_of("the bulb", "it is dark", "the wire " * 40, "a gap", "no power")
    roomy, cramped = (asag.load_grader(tiny_model(), precision="float32") for _ in range(2))
    with_little_memory(cramped, tokens=60)

    parts, failures = isolate(lambda part: compute(cramped, part), answers, attempt, "step", gives_up=False)

    assert_same_rows(pa.concat_tables(parts), compute(roomy, answers.take([0, 1, 3, 4])), "answer_id")
    assert list(failures) == ["a2"]
    assert "allocate memory" in failures["a2"]


def start_until_done(folder, answers, kills):
    """Gives the answers of each call of a step, those that came through, and those that failed."""
    given = []

    def step(part):
        given.append("".join(part["answer"].to_pylist()))
        if kills(given):
            raise SystemExit
        return part

    while True:
        with suppress(SystemExit), attempting(StoredNotes(RunFolder(folder)), "work") as attempt:
            parts, failures = isolate(step, answers, attempt, "step", gives_up=True)
            return given, pa.concat_tables(parts)["answer"].to_pylist(), list(failures)


def test_work_that_has_killed_two_workers_goes_one_answer_at_a_time_and_leaves_out_the_killer(tmp_path):
    given, done, failed = start_until_done(tmp_path, answers_of("a", "X", "c"), lambda given: "X" in given[-1])
    assert given == ["aXc", "aXc", "a", "X", "a", "X", "a", "c"]
    assert (done, failed) == (["a", "c"], ["a1"])


def test_an_answer_that_was_in_hand_when_one_worker_was_lost_is_not_blamed(tmp_path):
    given, done, failed = start_until_done(tmp_path, answers_of("a", "b", "c"), lambda given: len(given) in (1, 2, 4))
    assert (given[3], done, failed) == ("b", ["a", "b", "c"], [])


def test_many_killers_in_one_shard_are_all_found(tmp_path):
    _, done, failed = start_until_done(tmp_path, answers_of("a", *"X" * 10), lambda given: "X" in given[-1])
    assert (done, len(failed)) == (["a"], 10)


def test_workers_that_die_with_no_answer_in_hand_end_the_job(tmp_path):
    def die_twenty_times():
        for _ in range(20):
            with suppress(SystemExit), attempting(StoredNotes(RunFolder(tmp_path)), "work"):
                raise SystemExit

    with pytest.raises(JobError, match="died again and again"):
        die_twenty_times()
