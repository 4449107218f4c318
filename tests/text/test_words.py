import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from asag.text import word_spans
from asag.text.words import lowered_words, words_as_read


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('The "bulb", (lit).', ["The", "bulb", "lit"]),
        ("don't don’t 'quoted'", ["don't", "don’t", "quoted"]),
        ("It reads 1.5 V, e.g. in well-known cases.", ["It", "reads", "1.5", "V", "e.g.", "in", "well-known", "cases"]),
        ("5 Ω 🙂 + < =", ["5", "Ω", "🙂", "+", "<", "="]),
        ("x<=y -> 50%", ["x", "<=", "y", "->", "50", "%"]),
        ("-5 and .5 but 5 - 3", ["-5", "and", ".5", "but", "5", "-", "3"]),
        ("open - not closed/lit", ["open", "not", "closed", "lit"]),
        ("cafe\u0301 हिन्दी", ["cafe\u0301", "हिन्दी"]),
        ("👩🏽\u200d🔬🙂", ["👩🏽\u200d🔬", "🙂"]),
        ("- one\n* two\n• three\n● four", ["one", "two", "three", "four"]),
        ("+ cheap\n+ simple", ["cheap", "simple"]),
        ("+ touches the bulb", ["+", "touches", "the", "bulb"]),
        ("It lights.The end", ["It", "lights", "The", "end"]),
        (" ... ?! ", []),
        ("水在100°C沸腾，ATP也是。", ["水", "在", "100", "°", "C", "沸", "腾", "ATP", "也", "是"]),
        ("コンピューターは熱くなります。", ["コンピューター", "は", "熱", "くなります"]),
        ("ไฟฟ้าดับ", ["ไฟ", "ฟ้า", "ดั", "บ"]),
        ("温度是-5度", ["温", "度", "是", "-5", "度"]),
        ("ໄຟຟ້າ", ["ໄຟ", "ຟ້າ"]),
        ("물이 끓는다", ["물이", "끓는다"]),
    ],
)
def test_words_are_found_without_their_punctuation(text, words):
    assert [text[start:end] for start, end in word_spans(text)] == words


@seed(0)
@settings(deadline=None, database=None)
@given(st.text())
def test_words_are_ordered_and_hold_every_letter_and_no_space(text):
    positions = [position for start, end in word_spans(text) for position in range(start, end)]
    assert positions == sorted(set(positions))
    assert not any(text[position].isspace() for position in positions)
    assert {position for position, character in enumerate(text) if character.isalnum()} <= set(positions)


@seed(0)
@settings(deadline=None, database=None, max_examples=300)
@given(st.text("aB1.-‐*/+>=→() \n", max_size=12))
def test_lowered_words_are_the_same_words(text):
    assert lowered_words(text) == [text[start:end].lower() for start, end in word_spans(text)]


def test_texts_without_spaces_are_compared_with_their_order():
    assert sorted(lowered_words("电子从负极流向正极")) != sorted(lowered_words("电子从正极流向负极"))


def test_characters_that_a_model_reads_as_one_token_are_one_word():
    text, tokens = "吸收热量 5%", [(0, 2), (2, 3), (3, 4), (5, 7)]
    assert [text[start:end] for start, end in words_as_read(text, tokens)] == ["吸收", "热", "量", "5", "%"]
