from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers

import asag
from asag.grader import hardware
from tests.tiny_models import answers_of


def rows_of(*lengths):
    return answers_of(*(f"{number} " + "sun " * words for number, words in enumerate(lengths))).to_pylist()


@pytest.mark.parametrize("long", [30, 120], ids=["whole", "in windows"])
def test_padding_and_windows_count_against_the_token_budget(tiny_model, gpu, long):
    grader, slots = asag.load_grader(tiny_model(), batch_tokens=640, max_tokens=64), []
    grader.network.model.base_model.embeddings.register_forward_hook(
        lambda module, inputs, embedded: slots.append(embedded[..., 0].numel())
    )
    grader.score(rows_of(long, long, long, long, *[1] * 40))
    assert 320 < max(slots) <= 640


@pytest.mark.parametrize("architecture", ["bert", "roberta", "deberta-v3"])
def test_scoring_waits_for_the_device_before_its_first_batch_and_after_its_last(tiny_model, gpu, architecture):
    grader, passes = asag.load_grader(tiny_model(architecture), batch_tokens=64, max_tokens=48), []
    grader.network.register_forward_hook(lambda *_: passes.append(gpu.waits))
    gpu.waits = 0
    grader.score(rows_of(60, *range(12)))
    assert len(passes) > 3
    assert set(passes) == {1}
    assert gpu.waits == 2


def test_scoring_halves_a_batch_that_the_gpu_cannot_hold(tiny_model, gpu):
    roomy, cramped = (asag.load_grader(tiny_model(), precision="float32") for _ in range(2))
    expected = [score.log_odds for score in roomy.score(rows_of(*range(20)))]
    gpu.largest_tensor = 40_000
    assert [score.log_odds for score in cramped.score(rows_of(*range(20)))] == pytest.approx(expected, abs=1e-4)
    assert gpu.refusals


@pytest.mark.parametrize(
    ("capability", "architecture", "expected"),
    [
        ((8, 0), "roberta", "bfloat16"),
        ((7, 5), "roberta", "float16"),
        ((7, 5), "deberta", "float32"),
        ((6, 1), "roberta", "float32"),
    ],
)
def test_auto_precision_follows_the_gpu_and_the_model(tiny_model, gpu, capability, architecture, expected):
    gpu.capability = capability
    assert asag.load_grader(tiny_model(architecture)).precision == expected


@pytest.mark.parametrize(("precision", "expected"), [("auto", "tf32"), ("float32", "ieee")])
def test_tf32_holds_only_within_a_pass_and_never_for_float32(tiny_model, gpu, precision, expected):
    grader, products, seen = asag.load_grader(tiny_model(), precision=precision), torch.backends.cuda.matmul, []
    grader.network.register_forward_hook(lambda *_: seen.append(products.fp32_precision))
    before = products.fp32_precision
    grader.score(rows_of(1))
    assert seen == [expected]
    assert products.fp32_precision == before


@pytest.mark.parametrize("shortcuts", [True, False])
def test_small_gradients_survive_float16(tiny_model, gpu, shortcuts):
    def scores(precision):
        grader = asag.load_grader(tiny_model(), precision=precision, shortcuts=shortcuts)
        grader.network.model.classifier.out_proj.register_forward_hook(lambda *call: call[-1].float() * 1e-6)
        (row,) = asag.explain(grader, answers_of("the bulb is broken"), "input-x-gradient").to_pylist()
        return np.array([token["score"] for token in row["tokens"]])

    rough, exact = scores("float16"), scores("float32")
    assert np.abs(rough - exact).sum() < 0.03 * np.abs(exact).sum()


@pytest.mark.parametrize(
    ("gigabytes", "share", "layers", "precision", "with_gradients", "scoring"),
    [
        # Half of 80 GiB, over 24 layers of 32 times 1,024 values of 2 bytes, is 27,306 tokens.
        (80, 1, 24, "bfloat16", 16384, 65536),
        (80, 1, 6, "bfloat16", 65536, 65536),
        (80, 0.25, 24, "bfloat16", 4096, 32768),
        (16, 1, 24, "float32", 2048, 16384),
        (1, 0.1, 24, "float32", 512, 512),
    ],
)
def test_the_token_budget_follows_the_memory_the_share_and_the_model(
    gpu, gigabytes, share, layers, precision, with_gradients, scoring
):
    gpu.memory = gigabytes * 2**30
    hardware.take_share(share)
    config = transformers.BertConfig(hidden_size=1024, num_hidden_layers=layers, num_attention_heads=16)
    model = SimpleNamespace(config=config, device=torch.device("cuda"))
    assert [hardware.default_batch_tokens(model, precision, it) for it in (True, False)] == [with_gradients, scoring]
