import pytest
import torch

import asag
from asag.grader.cross_encoder.fast import layout
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.settings import GraderSettings
from tests.cuda import flash
from tests.tiny_models import answers_of

# Out of order, and so unlike that a GPU cuts them into groups.
WORDS = (3, 55, 1, 9, 9, 2, 5, 0, 7, 4)


def said(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "asag"]


def batch_of(grader, words=WORDS):
    rows = answers_of(*(f"{number} " + "the sun " * count for number, count in enumerate(words))).to_pylist()
    return grader.collate([answer.input for answer in grader.encoder.encode(rows)])


def scores_and_gradients(grader, words=WORDS, retain=False):
    network, batch = grader.network, batch_of(grader, words)
    with torch.inference_mode():
        scores = network(batch)
    embeddings = network.embed(batch.ids).detach().requires_grad_()
    (gradients,) = torch.autograd.grad(network(batch, embeddings).sum(), embeddings, retain_graph=retain)
    return scores.cpu(), gradients.cpu()


def assert_near(found, expected, share):
    for ours, exact in zip(found, expected, strict=True):
        assert (ours - exact).abs().sum() <= share * exact.abs().sum()


def plain_results(folder, words=WORDS):
    return scores_and_gradients(asag.load_grader(folder, "cpu", precision="float32", shortcuts=False), words)


@pytest.mark.parametrize("architecture", ["bert", "roberta", "deberta-v3"])
def test_groups_give_the_plain_models_outputs_and_every_gradient(tiny_model, gpu, architecture):
    grader = CrossEncoder.open(tiny_model(architecture, dropout=0.0), GraderSettings(precision="float32"))
    network, batch = grader.network.train(), batch_of(grader)
    assert network.packed
    assert len(layout.Layout(batch, varlen=False).groups) > 1
    results = []
    for network.packed in (True, False):
        output = network(batch)
        results.append((output, torch.autograd.grad(output.sin().sum(), network.parameters(), materialize_grads=True)))
    torch.testing.assert_close(*results, atol=3e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("architecture", "capability", "varlen"),
    [("bert", (8, 0), True), ("roberta", (9, 0), True), ("roberta", (7, 5), False), ("deberta-v3", (9, 0), False)],
)
def test_flash_attention_is_on_where_it_can_be(tiny_model, gpu, caplog, architecture, capability, varlen):
    gpu.capability = capability
    grader = asag.load_grader(tiny_model(architecture), precision="float16")
    assert grader.network.on_gpu.varlen == varlen
    assert_near(scores_and_gradients(grader), plain_results(tiny_model(architecture)), 0.01)
    assert not said(caplog)


@pytest.mark.parametrize("architecture", ["roberta", "deberta-v3"])
def test_no_layer_unpacks_its_tokens(tiny_model, gpu, monkeypatch, architecture):
    grader, unpack, calls = asag.load_grader(tiny_model(architecture)), layout.Layout.unpack, []
    monkeypatch.setattr(layout.Layout, "unpack", lambda *args: calls.append(1) or unpack(*args))
    grader.network(batch_of(grader))
    assert len(calls) == 1


def test_training_keeps_the_dropout_of_attention_which_flash_attention_lacks(tiny_model, gpu):
    grader = CrossEncoder.open(tiny_model(), GraderSettings())
    network, batch = grader.network.train(), batch_of(grader)
    first, *_ = network.model.base_model.encoder.layer
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout) and module is not first.attention.self.dropout:
            module.p = 0.0
    assert network.on_gpu.varlen
    assert not torch.equal(network(batch), network(batch))


def refuse(*args, **named):
    raise RuntimeError("no kernel image\nis available")


@pytest.mark.parametrize(
    ("kernel", "broken", "cause"),
    [
        ("forward", lambda real: lambda *args, **named: real(*args, scale=1.0), "its logits are"),
        ("backward", lambda real: lambda *args, **named: real(*args, scale=1.0), "its gradients are"),
        ("backward", lambda real: lambda *args, **named: [it * torch.nan for it in real(*args)], "are nan%"),
        ("forward", lambda real: refuse, "RuntimeError: no kernel image is available."),
    ],
)
def test_flash_attention_that_is_wrong_or_raises_gives_way(tiny_model, gpu, monkeypatch, caplog, kernel, broken, cause):
    monkeypatch.setattr(flash, kernel, broken(getattr(flash, kernel)))
    grader = asag.load_grader(tiny_model(), precision="float16")
    assert_near(scores_and_gradients(grader), plain_results(tiny_model()), 0.01)
    (message,) = said(caplog)
    assert message.startswith("Flash attention is off")
    assert cause in message


@pytest.mark.parametrize(
    ("broken", "cause"), [(lambda group: group._replace(mask=None), "its logits are"), (refuse, "no kernel")]
)
def test_a_packed_pass_that_is_wrong_or_raises_gives_way(tiny_model, gpu, monkeypatch, caplog, broken, cause):
    real = layout._group
    monkeypatch.setattr(layout, "_group", lambda *args: it if (it := real(*args)).mask is None else broken(it))
    grader = asag.load_grader(tiny_model("deberta-v3"), precision="float32")
    assert_near(scores_and_gradients(grader), plain_results(tiny_model("deberta-v3")), 1e-4)
    (message,) = said(caplog)
    assert message.startswith("The packed pass is off")
    assert cause in message


def test_checking_leaves_the_random_draws_and_the_gradients_alone(tiny_model, gpu):
    folder, before = tiny_model(), torch.get_rng_state()
    network = CrossEncoder.open(folder, GraderSettings()).network
    assert torch.equal(torch.get_rng_state(), before)
    assert all(parameter.grad is None for parameter in network.parameters())


@pytest.mark.parametrize(
    ("architecture", "precision", "share"), [("roberta", "float16", 0.02), ("deberta-v3", "float32", 1e-4)]
)
def test_a_large_job_compiles_once_for_scoring_and_once_for_gradients(
    tiny_model, gpu, caplog, architecture, precision, share
):
    graphs, aot_eager = [], torch._dynamo.lookup_backend("aot_eager")
    gpu.compiler = lambda graph, inputs: graphs.append(aot_eager(graph, inputs)) or graphs[-1]
    # So slow a memory that the first batch below does not repay compiling, and the second does.
    gpu.bytes_a_second = 2e4
    grader = asag.load_grader(tiny_model(architecture), precision=precision)
    scores_and_gradients(grader, (1, 2))
    assert not graphs
    for words in (WORDS, (4,), (2, 2, 2), (6, 30)):
        assert_near(scores_and_gradients(grader, words), plain_results(tiny_model(architecture), words), share)
    # As a user's explainer may.
    scores_and_gradients(grader, retain=True)
    assert (len(graphs), grader.network.on_gpu.compiled, said(caplog)) == (2, {False, True}, [])


def test_a_grader_that_can_still_train_never_compiles(tiny_model, gpu, caplog):
    gpu.bytes_a_second, gpu.compiler = 1, refuse
    scores_and_gradients(CrossEncoder.open(tiny_model(), GraderSettings()))
    assert not said(caplog)


@pytest.mark.parametrize(
    ("compiler", "cause"),
    [(lambda graph, _: lambda *inputs: [it * 1.1 for it in graph(*inputs)], "its logits are"), (refuse, "no kernel")],
)
def test_compiled_layers_that_are_wrong_or_raise_give_way(tiny_model, gpu, caplog, compiler, cause):
    gpu.bytes_a_second, gpu.compiler = 1, compiler
    grader = asag.load_grader(tiny_model(), precision="float32")
    assert_near(scores_and_gradients(grader), plain_results(tiny_model()), 1e-4)
    (message,) = said(caplog)
    assert message.startswith("Compiling is off")
    assert cause in message


def test_a_later_failure_to_compile_gives_way_too(tiny_model, gpu, caplog):
    compilers = iter([lambda graph: graph, refuse])
    gpu.bytes_a_second, gpu.compiler = 1, lambda graph, _: next(compilers)(graph)
    grader = asag.load_grader(tiny_model(), precision="float32")
    with torch.inference_mode():
        compiled = grader.network(batch_of(grader))
    assert not said(caplog)
    assert_near([grader.network(batch_of(grader))], [compiled], 1e-5)
    assert len(said(caplog)) == 1
