import numpy as np
import pytest
import torch

import asag
from asag.grader.batching import collate
from asag.grader.cross_encoder.fast import layout, packed, prepacked
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.settings import GraderSettings
from tests.tiny_models import answers_of


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta", "deberta-v3"])
@pytest.mark.parametrize("training", [True, False])
def test_the_shortcut_gives_the_plain_models_outputs_and_gradients(tiny_model, architecture, training):
    grader = CrossEncoder.open(tiny_model(architecture, dropout=0.0), GraderSettings(precision="float32"), "cpu")
    network = grader.network.train(training)
    rows = answers_of("the sun", "the water", "it is cold and so the water turns into ice", "no").to_pylist()
    batch = collate([answer.input for answer in grader.encoder.encode(rows)], grader.encoder, grader.device)
    assert network.packed

    results = []
    for network.packed in (True, False):
        output = network(batch)
        loss = (output * torch.tensor([1.0, -2.0, 3.0, 0.5])).sum()
        results.append((output, torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)))

    torch.testing.assert_close(*results, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("architecture", ["bert", "roberta", "deberta-v3"])
def test_frozen_weights_give_the_plain_models_outputs_and_input_gradients(tiny_model, architecture):
    frozen, plain = (CrossEncoder.open(tiny_model(architecture), GraderSettings(precision="float32")) for _ in range(2))
    frozen.network.freeze()
    plain.network.packed = False
    rows = answers_of("the sun", "it is cold and so the water turns into ice").to_pylist()
    batch = collate([answer.input for answer in plain.encoder.encode(rows)], plain.encoder, plain.device)
    results = []
    for network in (frozen.network, plain.network):
        embeddings = network.embed(batch.ids).detach().requires_grad_()
        output = network(batch, embeddings)
        results.append((network(batch), output, torch.autograd.grad(output.sum(), embeddings)))
    torch.testing.assert_close(*results, atol=2e-4, rtol=1e-4)


def test_other_architectures_take_the_plain_path(tiny_model):
    assert not CrossEncoder.open(tiny_model("deberta"), GraderSettings()).network.packed


def test_a_setting_turns_the_shortcuts_off_and_the_grades_stay(tiny_model):
    fast, plain = (asag.load_grader(tiny_model(), precision="float32", shortcuts=it) for it in (True, False))
    whole_model_ran = []
    for grader in (fast, plain):
        grader.network.model.register_forward_hook(lambda model, *_: whole_model_ran.append(model))
    found, expected = (asag.grade(it, answers_of("the sun", "it is cold"))["log_odds"] for it in (fast, plain))
    assert whole_model_ran == [plain.network.model]
    assert not any(isinstance(module, prepacked.Linear) for module in plain.network.modules())
    assert found.to_pylist() == pytest.approx(expected.to_pylist(), abs=1e-4)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = packed._cpu_dropout(torch.ones(1001, 333), 0.1)
    for every_fourth in (dropped.flatten()[start::4] for start in range(4)):
        assert (every_fourth == 0).float().mean().item() == pytest.approx(0.1, abs=0.005)
    assert dropped.mean().item() == pytest.approx(1, abs=0.005)


def test_groups_are_cut_where_that_saves_the_most_padding():
    assert layout.grouped_lengths(np.array([300, 290, *[50] * 10, 48])).tolist() == [300, 300, *[50] * 11]
    assert layout.grouped_lengths(np.array([60, 50, 10])).tolist() == [60] * 3


@pytest.mark.parametrize("seed", range(5))
def test_a_few_groups_hold_every_token_with_little_padding(seed):
    lengths = -np.sort(-np.random.default_rng(seed).lognormal(3.8, 0.5, 1000).astype(int))
    room = layout.grouped_lengths(lengths)
    assert (room >= lengths).all()
    assert len(layout.runs(room)) <= 6
    assert room.sum() < 1.25 * lengths.sum() < 0.5 * lengths[0] * len(lengths)
