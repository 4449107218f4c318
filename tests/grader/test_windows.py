import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForSequenceClassification

import asag
from asag.grader.batching import Batch
from asag.grader.cross_encoder.encoding import count_windows, most_tokens
from asag.grader.cross_encoder.windows import Windows
from tests.tiny_models import answers_of

LONG = "The sun heats the water. Then it rises as a gas. High up it is cold. So it turns into drops. They fall as rain."


@pytest.mark.parametrize("architecture", ["bert", "roberta", "deberta-v3", "distilbert"])
def test_a_long_answers_output_is_the_smooth_maximum_of_its_windows(tiny_model, architecture):
    grader = asag.load_grader(tiny_model(architecture), precision="float32", max_tokens=28)
    answers = answers_of("no", LONG, reference="the sun")
    _, encoded = grader.encoder.encode(answers.to_pylist())
    tokens, room = encoded.answer_ids, 28 - (len(encoded.input.ids) - len(encoded.spans))
    model, outputs = AutoModelForSequenceClassification.from_pretrained(tiny_model(architecture)), []
    for start in np.linspace(0, len(tokens) - room, encoded.windows).round().astype(int):
        ids, boundary = encoded.with_answer(tokens[start : start + room])
        segments = {"token_type_ids": (torch.arange(28) >= boundary).long()[None]} if architecture == "bert" else {}
        outputs.append(model(torch.tensor([ids]), **segments).logits.softmax(1)[0, 1].logit())
    outputs = torch.stack(outputs)

    short, long = asag.grade(grader, answers).to_pylist()

    assert (short["windows"], long["windows"] > 1, long["truncated"]) == (1, True, False)
    assert long["log_odds"] == pytest.approx((outputs.softmax(0) @ outputs).item(), abs=1e-4)


@pytest.mark.parametrize("method", ["ig", "shap"])
def test_a_long_answer_is_explained_whole(tiny_model, method):
    grader = asag.load_grader(tiny_model(), precision="float32", max_tokens=28)
    (row,) = asag.explain(grader, answers_of(LONG, reference="the sun"), method, tolerance=0.005).to_pylist()
    assert row["words"][-1]["text"] == "rain"
    assert all(sentence["score"] for sentence in row["sentences"])
    assert abs(row["delta"]) < 0.02 * sum(abs(token["score"]) for token in row["tokens"])


@settings(derandomize=True, deadline=None)
@given(tokens=st.integers(1, 300), room=st.integers(1, 40), context=st.integers(1, 9))
def test_windows_hold_every_token_and_the_whole_context_within_the_limit(tokens, room, context):
    length = 1 + tokens + context
    ids = torch.arange(length)[None]
    cut = Windows(Batch(ids, ids, ids >= 0, np.array([length]), np.array([[1, 1 + tokens]])), 1 + room + context)
    windows = [set(places) for places in cut.batch.ids.tolist()]
    assert len(windows) == count_windows(tokens, room)
    assert most_tokens(len(windows), room) >= tokens
    assert max(map(len, windows)) <= 1 + room + context
    assert set.union(*windows) == set(range(length))
    assert set.intersection(*windows) >= {0, *range(1 + tokens, length)}
