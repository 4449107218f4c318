import pyarrow as pa
import pytest
import torch

import asag
from asag.pipeline.isolation import salvage
from tests.rows import assert_same_rows
from tests.tiny_models import answers_of


def with_little_memory(grader, tokens):
    def allocate(network, arguments):
        if arguments[0].mask.sum() > tokens:
            torch.empty(2**60, dtype=torch.uint8)

    grader.network.register_forward_pre_hook(allocate)
    return grader


@pytest.mark.parametrize("compute", [asag.grade, lambda *given: asag.explain(*given, "ig")])
def test_a_batch_that_does_not_fit_is_split_and_only_an_answer_that_never_fits_fails(tiny_model, compute):
    answers = answers_of("the bulb", "it is dark", "the wire " * 40, "a gap", "no power")
    roomy, cramped = (asag.load_grader(tiny_model(), precision="float32") for _ in range(2))
    with_little_memory(cramped, tokens=60)

    parts, failures = salvage(lambda part: compute(cramped, part), answers, cramped)

    assert_same_rows(pa.concat_tables(parts), compute(roomy, answers.take([0, 1, 3, 4])), "answer_id")
    assert list(failures) == ["a2"]
    assert "allocate memory" in failures["a2"]
    assert cramped.batch_tokens == roomy.batch_tokens


def test_a_test_set_that_cannot_be_divided_fails_as_one(tiny_model):
    grader = asag.load_grader(tiny_model())
    outcome = salvage(lambda _: 1 / 0, answers_of("a", "b"), grader, divisible=False)
    assert outcome == ([], {None: "ZeroDivisionError: division by zero."})
