import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import asag
from asag.grader.memory import Memory
from tests.tiny_models import answers_of


@pytest.fixture(scope="module")
def grader(tiny_model):
    return asag.load_grader(tiny_model("bert"))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.lists(st.booleans(), min_size=1, max_size=9), min_size=1, max_size=5), st.sampled_from([None, -1, 4])
)
def test_inputs_varied_on_the_device_are_those_varied_one_by_one(grader, keeps, mask_id):
    encoded = grader.encoder.encode(answers_of(*(" ".join(["sun"] * len(keep)) for keep in keeps)).to_pylist())
    listed = [it.keeping(k) if mask_id is None else it.masked(k, mask_id) for it, k in zip(encoded, keeps, strict=True)]
    padded = torch.tensor([keep + [False] * (9 - len(keep)) for keep in keeps])
    varied = grader.gather([it.input for it in encoded]).varied(padded, mask_id)
    for found, expected in zip(grader.collate(varied), grader.collate(listed), strict=True):
        assert found is expected is None or found.tolist() == expected.tolist()
    assert varied.keys().tolist() == grader.gather(listed).keys().tolist()
    assert len(set(varied.keys())) == len(set(listed))


def test_the_same_tokens_in_another_order_or_on_the_other_side_are_another_input(grader):
    pairs = [("the sun", "air"), ("sun the", "air"), ("the", "sun air"), ("air", "the sun"), ("the sun", "air air")]
    prepared = grader.encoder.prepare([{"answer": answer, "references": [other]} for answer, other in pairs])
    assert len(set(grader.gather([it.input for it in prepared]).keys())) == len(pairs)


@settings(derandomize=True)
@given(st.lists(st.lists(st.integers(-5, 5), min_size=1), max_size=4))
def test_the_memory_gives_each_key_what_it_was_first_told(additions):
    memory, told = Memory(), {}
    for number, keys in enumerate(map(np.array, additions)):
        assert keys[memory.new_among(keys)].tolist() == [key for key in dict.fromkeys(keys) if key not in told]
        memory.add(keys, np.column_stack([keys, np.full(len(keys), number)]))
        told = {key: [key, number] for key in keys} | told
        assert memory.outputs(np.array(list(told))).tolist() == list(told.values())
