import numpy as np
import pytest
import torch
from scipy.interpolate import CubicSpline

import asag
from asag.attribution.quadrature import stretch_integrals
from benchmarks.stock import Stock
from tests.tiny_models import answers_of, with_log_odds

TEXT = "the sun warms the water"


def token_scores(row):
    return np.array([token["score"] for token in row["tokens"]])


@pytest.mark.parametrize("architecture", ["bert", "roberta", "deberta"])
def test_it_agrees_with_stock_captum_on_the_plain_model(tiny_model, architecture):
    answers = answers_of(TEXT)
    expected = Stock(tiny_model(architecture)).integrated_gradients(answers.to_pylist()[0])
    grader = asag.load_grader(tiny_model(architecture), precision="float32")
    (row,) = asag.explain(grader, answers, "ig", tolerance=0.002).to_pylist()
    assert np.abs(token_scores(row) - expected).sum() < 0.01 * np.abs(expected).sum()


def test_curves_with_places_of_their_own_are_integrated_as_scipy_does_each_alone():
    draws, counts = np.random.default_rng(0), np.array([3, 9, 6, 4, 9])
    places = np.sort(np.where(np.arange(9) < counts[:, None], draws.random((5, 9)), 1))
    values = draws.normal(size=(5, 9, 2))
    found = stretch_integrals(*map(torch.tensor, (places, values, counts))).numpy()
    for row, count in enumerate(counts):
        spline = CubicSpline(places[row, :count], values[row, :count], bc_type="natural")
        expected = np.diff(spline.antiderivative()([0, *places[row], 1]), axis=0)
        assert found[row] == pytest.approx(expected)


def test_the_estimated_error_is_of_the_size_of_the_true_one(tiny_model, course):
    grader = asag.load_grader(tiny_model(spread=0.3), precision="float32")
    rough, fine = (asag.explain(grader, course[:30], "ig", tolerance=it, faithfulness=False) for it in (0.04, 0.0005))
    pairs = zip(map(token_scores, rough.to_pylist()), map(token_scores, fine.to_pylist()), strict=True)
    errors = [np.abs(found - best).sum() / np.abs(best).sum() for found, best in pairs]
    assert 1 / 3 < np.median(errors / rough["error"].to_numpy()) < 3


@pytest.fixture
def cliff(tiny_model):
    """A grader whose output jumps by 2 within a fiftieth of the path, where even steps would miss it."""
    grader = asag.load_grader(tiny_model("bert"), precision="float32")
    table = grader.network.model.get_input_embeddings().weight.zero_()
    table[grader.tokenizer.get_vocab()["sun"], 0] = 1

    return with_log_odds(grader, lambda batch, embeddings: torch.tanh(100 * (embeddings.sum((1, 2)) - 0.42)))


def test_steps_go_where_the_output_turns(cliff):
    sharp, flat = asag.explain(cliff, answers_of("the sun", "the air"), "ig", tolerance=0.01).to_pylist()
    assert token_scores(sharp) == pytest.approx([0, 2], abs=0.02)
    assert not sharp["capped"]
    assert flat["evaluations"] == 8 < sharp["evaluations"] < 40


def test_a_row_that_hit_the_cap_says_so(cliff):
    (row,) = asag.explain(cliff, answers_of("the sun"), "ig", tolerance=0.001, max_steps=16).to_pylist()
    assert row["capped"]
    assert abs(row["delta"]) > 0.02


@pytest.mark.parametrize("architecture", ["roberta", "deberta"])
def test_no_pass_exceeds_the_token_budget_at_512_tokens_and_256_steps(tiny_model, monkeypatch, architecture):
    monkeypatch.setattr("asag.attribution.integrated_gradients._ROUNDING", {torch.float32: 0.0})
    grader = asag.load_grader(
        tiny_model(architecture, max_tokens=512), precision="float32", batch_tokens=1200, max_windows=1
    )
    shapes = []
    grader.network.register_forward_pre_hook(lambda module, arguments: shapes.append(arguments[0].ids.shape))
    (row,) = asag.explain(
        grader, answers_of("the sun " * 300), "ig", tolerance=0, max_steps=256, faithfulness=False
    ).to_pylist()
    assert row["evaluations"] > 256
    assert max(shape[1] for shape in shapes) == 512
    assert max(shape.numel() for shape in shapes) <= 1200
