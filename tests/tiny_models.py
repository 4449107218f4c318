"""Tiny models of real architectures, with tokenizers trained on the spot, so that no test downloads anything."""

import pyarrow as pa
import torch
import transformers

from asag import read_answers
from asag.recipe import BUNDLED

COURSE = BUNDLED / "example-course" / "answers.csv"
NLI_LABELS = {0: "contradiction", 1: "entailment", 2: "neutral"}
_DEBERTA = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "pooler_hidden_size": 32}
ARCHITECTURES = {
    "bert": (transformers.BertTokenizer, transformers.BertConfig, {}),
    "roberta": (transformers.RobertaTokenizer, transformers.RobertaConfig, {"type_vocab_size": 1}),
    "xlm-roberta": (transformers.XLMRobertaTokenizer, transformers.XLMRobertaConfig, {"type_vocab_size": 1}),
    "deberta": (transformers.DebertaV2Tokenizer, transformers.DebertaV2Config, _DEBERTA),
    # So few buckets that the tests' short texts reach the logarithmic ones, and the last.
    "deberta-v3": (
        transformers.DebertaV2Tokenizer,
        transformers.DebertaV2Config,
        _DEBERTA
        | {"share_att_key": True, "norm_rel_ebd": "layer_norm", "position_biased_input": False}
        | {"position_buckets": 8, "max_relative_positions": 16},
    ),
    "distilbert": (transformers.DistilBertTokenizer, transformers.DistilBertConfig, {"hidden_dim": 64}),
}


def build_model(folder, architecture="roberta", nli=True, dropout=0.1, spread=0.2, max_tokens=128, seed=0):
    """`spread` is wider than the usual 0.02, so that an untrained model's output depends on its input."""
    tokenizer_class, config_class, extra = ARCHITECTURES[architecture]
    course = read_answers(COURSE)
    texts = course["answer"].to_pylist() + course["question"].to_pylist()
    tokenizer = tokenizer_class().train_new_from_iterator(texts, vocab_size=900, show_progress=False)
    tokenizer.model_max_length = max_tokens
    config = config_class(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=max_tokens + 4,
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=spread,
        hidden_dropout_prob=dropout,
        attention_probs_dropout_prob=dropout,
        **({"id2label": NLI_LABELS} if nli else {}),
        **extra,
    )
    torch.manual_seed(seed)
    model = (transformers.AutoModelForSequenceClassification if nli else transformers.AutoModel).from_config(config)
    with torch.no_grad():
        # Biases start at zero, which would hide a shortcut that forgot one.
        for name, bias in model.named_parameters():
            if name.endswith("bias"):
                bias.normal_(std=spread / 4)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def answers_of(*texts, reference="The bulb is damaged.", question="Why is the lamp dark?"):
    ids = [f"a{index}" for index in range(len(texts))]
    columns = {
        "answer_id": ids,
        "answer": texts,
        "reference": [reference] * len(ids),
        "question": [question] * len(ids),
    }
    return read_answers(pa.table(columns))


def with_log_odds(grader, function):
    """Puts a function of the batch and its embeddings in the model's place."""
    grader.network._read = lambda *inputs: torch.nn.functional.pad(function(*inputs)[:, None], (1, 0))
    return grader
