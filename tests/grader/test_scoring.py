import shutil
from functools import cache

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import asag
from asag.grader import hardware
from asag.grader.batching import batch_indices
from asag.grader.cross_encoder.encoding import PairEncoder
from tests.tiny_models import ARCHITECTURES, answers_of

TEXTS = ["there is a damaged bulb", "no", "The water gets warm because the sun shines on it all day long."]
_tokenizer = cache(AutoTokenizer.from_pretrained)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(
    ("inputs", "context"),
    [
        ("reference", "The bulb is damaged."),
        ("question", "Why is the lamp dark?"),
        ("both", "Why is the lamp dark? The bulb is damaged."),
    ],
)
def test_log_odds_are_entailment_against_the_rest_in_plain_transformers(tiny_model, architecture, inputs, context):
    folder = tiny_model(architecture)
    model, tokenizer = AutoModelForSequenceClassification.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    entailed = [model(**tokenizer(text, context, return_tensors="pt")).logits.softmax(1)[0, 1].item() for text in TEXTS]

    grades = asag.grade(asag.load_grader(folder, precision="float32", inputs=inputs), answers_of(*TEXTS))

    assert grades["probability"].to_pylist() == pytest.approx(entailed, abs=1e-5)
    assert grades["log_odds"].to_pylist() == pytest.approx(torch.logit(torch.tensor(entailed)).tolist(), abs=1e-4)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_bfloat16_stays_near_float32(tiny_model, architecture):
    exact, rough = (
        asag.grade(asag.load_grader(tiny_model(architecture), precision=precision), answers_of(*TEXTS))["log_odds"]
        for precision in ("float32", "bfloat16")
    )
    assert rough != exact
    assert rough.to_pylist() == pytest.approx(exact.to_pylist(), abs=0.1)


@pytest.mark.parametrize(("features", "expected"), [({"avx512_bf16": True}, "bfloat16"), ({"avx2": True}, "float32")])
def test_auto_precision_follows_the_cpu(monkeypatch, features, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    assert hardware.resolve_precision("auto", torch.device("cpu")) == expected


def test_identical_input_and_blanks_never_reach_the_model_twice(tiny_model):
    grader = asag.load_grader(tiny_model())
    seen = []
    grader.network.register_forward_hook(lambda module, arguments, output: seen.append(len(output)))
    answers = answers_of("a bulb", "a  bulb\r\n", "a wire", "a bulb", " \n")

    grades = asag.grade(grader, answers).to_pylist()
    asag.grade(grader, answers)

    assert sum(seen) == 2
    assert grades[0]["log_odds"] == grades[1]["log_odds"] == grades[3]["log_odds"] != grades[2]["log_odds"]
    assert grades[4]["predicted"] == "incorrect"


def test_a_cut_answer_goes_to_review_and_a_long_reference_does_not_push_the_answer_out(tiny_model):
    grader = asag.load_grader(tiny_model(), max_tokens=40, max_windows=2)
    grades = asag.grade(grader, answers_of("the water " * 60, "the water", reference="the sun " * 80)).to_pylist()
    assert [(row["truncated"], row["context_truncated"], row["review_reasons"]) for row in grades] == [
        (True, True, ["truncated", "repeated-text"]),
        (False, True, []),
    ]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(text=st.text(max_size=80), architecture=st.sampled_from(["bert", "roberta", "deberta"]))
def test_any_text_encodes_within_the_limit_with_ordered_spans(tiny_model, text, architecture):
    encoder = PairEncoder(_tokenizer(tiny_model(architecture)), "reference", 48)
    (encoded,) = encoder.encode([{"answer": text, "references": ["the sun"]}])
    assert len(encoded.input.ids) <= 48
    assert encoded.spans == sorted(encoded.spans, key=lambda span: span[0])
    assert all(text[start:end].strip() for start, end in encoded.spans)


@settings(derandomize=True)
@given(lengths=st.lists(st.integers(1, 60)), budget=st.integers(1, 200), padded=st.booleans())
def test_batches_hold_every_input_once_within_the_budget(lengths, budget, padded):
    batches = list(batch_indices(lengths, budget, padded))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for sizes in ([lengths[index] for index in batch] for batch in batches if len(batch) > 1):
        assert (max(sizes) * len(sizes) if padded else sum(sizes)) <= budget


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_model_without_its_tokenizer_is_refused(tiny_model, tmp_path, architecture):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(tiny_model(architecture) / name, tmp_path)
    with pytest.raises(asag.InputError, match="lacks its tokenizer files"):
        asag.load_grader(tmp_path)


def test_a_bare_encoder_cannot_grade(tiny_model):
    with pytest.raises(asag.InputError, match="Train it first"):
        asag.load_grader(tiny_model("bert", nli=False))
