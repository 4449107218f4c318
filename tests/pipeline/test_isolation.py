import pyarrow as pa
import pytest
import torch

import asag
from asag.pipeline.isolation import attempting, isolate
from asag.runs.folder import RunFolder
from tests.rows import assert_same_rows
from tests.tiny_models import answers_of


@pytest.fixture
def attempt(tmp_path):
    with attempting(RunFolder(tmp_path), "work") as begun:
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


def test_work_that_has_killed_two_workers_goes_one_answer_at_a_time_and_leaves_out_the_killer(tmp_path):
    run, answers, given = RunFolder(tmp_path), answers_of("a", "boom", "c"), []

    def step(part):
        given.append(part["answer"].to_pylist())
        if "boom" in given[-1]:
            raise SystemExit
        return part

    def start():
        with attempting(run, "work") as attempt:
            return isolate(step, answers, attempt, "step", gives_up=True)

    for _ in range(3):
        with pytest.raises(SystemExit):
            start()
    parts, failures = start()

    assert given == [["a", "boom", "c"]] * 2 + [["a"], ["boom"], ["a"], ["c"]]
    assert (pa.concat_tables(parts)["answer"].to_pylist(), list(failures)) == (["a", "c"], ["a1"])
