"""Kinds of classifier that take embeddings, padding or a new head differently from BERT."""

import json
import shutil

import pytest
import sentencepiece
import torch
import transformers
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

import asag
from asag.grader import hardware
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.settings import GraderSettings
from asag.scale import Scale
from tests.tiny_models import COURSE, NLI_LABELS, answers_of

TEXTS = ["there is a damaged bulb", "no", "The water gets warm because the sun shines on it all day long."]
_LAYERS = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
_BART = {f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads", "ffn_dim")}
KINDS = {
    "qwen3": (transformers.Qwen2Tokenizer, _LAYERS | {"num_key_value_heads": 1, "head_dim": 16}),
    "gpt2": (transformers.GPT2Tokenizer, {"n_embd": 32, "n_layer": 2, "n_head": 2}),
    "xlnet": (transformers.XLNetTokenizer, {"d_model": 32, "n_layer": 2, "n_head": 2, "d_inner": 32}),
    "bart": (transformers.RobertaTokenizer, _BART | {"d_model": 32, "init_std": 0.2, "decoder_start_token_id": 2}),
    "longformer": (transformers.RobertaTokenizer, _LAYERS | {"attention_window": 4}),
    "camembert": (transformers.XLMRobertaTokenizer, _LAYERS),
    "xlm-roberta": (transformers.XLMRobertaTokenizer, _LAYERS),
    "albert": (transformers.BertTokenizer, _LAYERS | {"embedding_size": 16}),
    "deberta": (transformers.DebertaTokenizer, _LAYERS | {"pooler_hidden_size": 32}),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory, course):
    folders = {}
    for kind, (tokenizer_class, shape) in KINDS.items():
        tokenizer = tokenizer_class().train_new_from_iterator(course["answer"].to_pylist(), 500, show_progress=False)
        tokens = {name: getattr(tokenizer, name) for name in ("pad_token_id", "bos_token_id", "eos_token_id")}
        config = AutoConfig.for_model(
            kind, vocab_size=len(tokenizer), id2label=NLI_LABELS, initializer_range=0.2, **tokens, **shape
        )
        torch.manual_seed(0)
        folders[kind] = tmp_path_factory.mktemp(kind)
        model = AutoModelForSequenceClassification.from_config(config)
        # A decoder's padding token stands in for a mask, and starts as zeros, where its norm has a jump.
        torch.nn.init.normal_(model.get_input_embeddings().weight, std=0.2)
        model.save_pretrained(folders[kind])
        tokenizer.save_pretrained(folders[kind])
    return folders


@pytest.mark.parametrize("kind", KINDS)
def test_a_padded_batch_gives_what_plain_transformers_gives_each_answer_alone(models, kind):
    model = AutoModelForSequenceClassification.from_pretrained(models[kind])
    tokenizer = AutoTokenizer.from_pretrained(models[kind])
    pairs = (tokenizer(text, "The bulb is damaged.", return_tensors="pt") for text in TEXTS)
    entailed = [model(**pair).logits.softmax(1)[0, 1].item() for pair in pairs]
    grader = asag.load_grader(models[kind], precision="float32")

    assert asag.grade(grader, answers_of(*TEXTS))["probability"].to_pylist() == pytest.approx(entailed, abs=1e-5)
    assert grader.settings.max_tokens in (510, 512)
    for row in asag.explain(grader, answers_of(*TEXTS), "ig", tolerance=0.01).to_pylist():
        assert abs(row["delta"]) <= 0.05 * sum(abs(token["score"]) for token in row["tokens"]) + 1e-3
    assert grader.states([it.input for it in grader.encoder.prepare(answers_of(*TEXTS).to_pylist())]).shape == (3, 64)


@pytest.mark.parametrize("kind", KINDS)
def test_the_head_is_fitted_to_scores_and_nothing_else_is(models, kind):
    before, after = (CrossEncoder.open(models[kind], GraderSettings(), "cpu", it) for it in (None, Scale(scored=True)))
    bodies = (grader.network.model.base_model.state_dict().values() for grader in (before, after))
    assert all(map(torch.equal, *bodies))
    assert len(after.score(answers_of("the sun").to_pylist())[0].logits) == 5


@pytest.mark.parametrize("kind", ["qwen3", "gpt2", "xlnet", "xlm-roberta"])
def test_freezing_one_layer_of_two_leaves_the_other_to_train(models, kind):
    network = CrossEncoder.open(models[kind], GraderSettings(), "cpu").network
    network.freeze_lowest(1)
    trained = [name for name, it in network.model.base_model.named_parameters() if it.requires_grad]
    assert any(".1." in name for name in trained)
    assert not any(".0." in name or name.startswith(("embed", "word_embed", "wte")) for name in trained)


@pytest.mark.parametrize("frozen", ["1", "[-1,0]"])
def test_the_shared_layers_of_albert_cannot_be_frozen_alone(models, cli, tmp_path, frozen):
    result = cli("train", COURSE, "--model", models["albert"], "--out", tmp_path, f"--set=train.frozen_layers={frozen}")
    assert (result.status, "albert model share their weights" in result.err) == (2, True)


def test_the_first_deberta_stays_in_float32(models, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    assert hardware.resolve_precision("auto", torch.device("cpu"), "deberta") == "float32"
    with pytest.raises(asag.InputError, match=r"fails in bfloat16.*precision=float32"):
        asag.load_grader(models["deberta"], precision="bfloat16")


def test_a_model_that_would_be_misread_is_refused_by_name_before_any_work(models, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("asag.grader.cross_encoder.plain._pools_last_token", lambda config: False)
    result = cli("grade", COURSE, "--model", models["qwen3"], "--out", tmp_path / "run")
    assert (result.status, (tmp_path / "run").exists()) == (2, False)
    assert "(Qwen3ForSequenceClassification) cannot be a grader: on a padded batch" in result.err


def with_tokenizer(model, folder, name):
    for file in ("config.json", "model.safetensors"):
        shutil.copy(model / file, folder)
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": name}))
    return folder


def test_a_sentencepiece_file_alone_serves_as_the_tokenizer(models, course, tmp_path):
    with (tmp_path / "sentencepiece.bpe.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(course["answer"].to_pylist()), model_writer=file, vocab_size=300, minloglevel=2
        )
    grader = asag.load_grader(with_tokenizer(models["xlm-roberta"], tmp_path, "XLMRobertaTokenizer"))
    assert len(set(asag.grade(grader, answers_of(*TEXTS))["log_odds"].to_pylist())) == len(TEXTS)


def test_a_tokenizer_that_exists_only_in_python_is_named(models, tmp_path):
    with pytest.raises(asag.InputError, match=r"only in Python \(ByT5Tokenizer\)"):
        asag.load_grader(with_tokenizer(models["albert"], tmp_path, "ByT5Tokenizer"))
