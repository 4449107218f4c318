import pytest
import torch

import asag
from asag.grader.hardware import is_out_of_memory
from tests.rows import assert_same_rows
from tests.tiny_models import answers_of

ANSWERS = answers_of("the bulb", "it is dark", "a gap", "no power", "the wire is cut")
JOBS = {
    "grade": asag.grade,
    "ig": lambda *given: asag.explain(*given, "ig"),
    "input-x-gradient": lambda *given: asag.explain(*given, "input-x-gradient"),
}


def with_little_memory(grader, tokens):
    def allocate(network, arguments):
        batch, *_ = arguments
        if batch.lengths.sum() > tokens:
            refusals.append(len(batch.lengths))
            torch.empty(2**60, dtype=torch.uint8)

    refusals = []
    grader.network.register_forward_pre_hook(allocate)
    return refusals


@pytest.fixture
def graders(tiny_model):
    return [asag.load_grader(tiny_model(), precision="float32") for _ in range(2)]


@pytest.mark.parametrize("job", JOBS)
def test_a_batch_that_does_not_fit_is_halved_for_the_same_rows(graders, job):
    roomy, cramped = graders
    refusals = with_little_memory(cramped, tokens=40)
    assert_same_rows(JOBS[job](cramped, ANSWERS), JOBS[job](roomy, ANSWERS), "answer_id")
    assert refusals
    assert cramped.batch_tokens == roomy.batch_tokens


def test_the_trigger_search_finds_the_same_words_in_little_memory(graders, course):
    refusals = with_little_memory(graders[1], tokens=128)
    expected, found = (asag.attack(it, course[:40], ["trigger-2"], queries=12, trigger_answers=6) for it in graders)
    assert refusals
    assert found["text"] == expected["text"]


@pytest.mark.parametrize("job", JOBS)
def test_only_an_input_that_does_not_fit_alone_raises(graders, job):
    grader, _ = graders
    refusals = with_little_memory(grader, tokens=40)
    with pytest.raises(RuntimeError) as raised:
        JOBS[job](grader, answers_of("a gap", "the wire " * 40, "no power"))
    assert is_out_of_memory(raised.value)
    assert refusals == [3, 1]


def test_other_errors_are_not_taken_for_a_lack_of_memory(graders):
    grader, _ = graders
    calls = []

    def fail(*_):
        calls.append(None)
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    grader.network.register_forward_pre_hook(fail)
    with pytest.raises(RuntimeError, match="illegal memory access"):
        asag.grade(grader, ANSWERS)
    assert len(calls) == 1
