import pickle
import re
from random import Random

import pytest
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from asag.grader.cross_encoder.tokens import Tokens

WORDS = re.findall(r"\S+", "The bulb is in the path of a battery it's 1.5 V (lit). x<y - é \x07 \u0301")
CUTTERS = {
    "bytes": pre_tokenizers.ByteLevel(add_prefix_space=False),
    "bytes after a space": pre_tokenizers.ByteLevel(add_prefix_space=True),
    "bert": pre_tokenizers.BertPreTokenizer(),
    "sentencepiece": pre_tokenizers.Metaspace(),
}


def texts(count):
    draws = Random(0)
    return [" ".join(draws.choices(WORDS, k=draws.randrange(8))) for _ in range(count)]


def trained(cutter):
    backend = Tokenizer(models.BPE(unk_token="?"))
    backend.normalizer = normalizers.Sequence([normalizers.Replace("\x07", ""), normalizers.Replace(Regex(" +"), " ")])
    backend.pre_tokenizer, backend.post_processor = cutter, processors.ByteLevel(trim_offsets=True)
    trainer = trainers.BpeTrainer(vocab_size=90, special_tokens=["?"], show_progress=False)
    backend.train_from_iterator(texts(100), trainer)
    return backend


def with_phrase(backend):
    backend.add_tokens(["the path"])
    return backend


@pytest.mark.parametrize(
    "backend",
    [
        *map(trained, CUTTERS.values()),
        trained(None),
        trained(pre_tokenizers.Metaspace(split=False)),
        with_phrase(trained(CUTTERS["bert"])),
    ],
    ids=[*CUTTERS, "no cutter", "tokens over spaces", "an added phrase"],
)
def test_ids_are_those_that_the_tokenizer_gives_the_whole_text(backend):
    tokens, written = pickle.loads(pickle.dumps(Tokens(backend, {}))), texts(300)
    expected = [backend.encode(text, add_special_tokens=False).ids for text in written]
    assert tokens.ids(written) == expected
    assert [tokens.with_spans(text)[0] for text in written] == expected


@pytest.mark.parametrize("cutter", CUTTERS.values(), ids=CUTTERS)
def test_a_word_that_was_seen_is_not_tokenised_again(cutter):
    tokens = Tokens(trained(cutter), {})
    expected = tokens.ids(["The bulb is lit", "The lit bulb"])[1]
    tokens.backend = None
    assert tokens.ids(["The lit bulb lit bulb"]) == [expected + expected[len(tokens.ids(["The"])[0]) :]]


@pytest.mark.parametrize("text", ["The bulb is lit", " The  bulb\r\nis\tlit ", "The é bulb\n"])
@pytest.mark.parametrize("cutter", ["bytes", "bert"])
def test_spans_cover_the_text_as_it_was_written(cutter, text):
    _, spans = Tokens(trained(CUTTERS[cutter]), {}).with_spans(text)
    covered = {place for start, end in spans for place in range(start, end)}
    assert covered == {place for place, character in enumerate(text) if not character.isspace()}
