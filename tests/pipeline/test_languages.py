import pyarrow.parquet as pq
import pytest
import transformers

import asag
from asag.attacks import ATTACKS, GROUPS
from asag.grader.vocabulary import Scripts
from asag.text.language import detect_language, prose_in
from tests.rows import table
from tests.tiny_models import COURSE, answers_of

GERMAN = [
    "Die Sonne erwärmt das Wasser, und deshalb verdunstet es.",
    "Weil der Stromkreis nicht geschlossen ist, bleibt die Lampe dunkel.",
    "Das Eis schmilzt, wenn man es in die Hand nimmt.",
]
RUSSIAN = ["Солнце нагревает воду, и поэтому она испаряется.", "Цепь разомкнута, так что лампа не горит."]
CHINESE = ["太阳使水变热，所以水蒸发了。", "电路没有闭合，所以灯泡不亮。", "冰在手里会融化。"]


@pytest.fixture
def german(tmp_path):
    pq.write_table(answers_of(*GERMAN, question="Warum ist das so?", reference=GERMAN[0]), tmp_path / "de.parquet")
    return tmp_path / "de.parquet"


@pytest.mark.parametrize(
    ("answers", "language"),
    [
        (GERMAN, "de"),
        (RUSSIAN, "ru"),
        (["Name three organelles.", "nucleus, ribosome, vacuole", "mitochondria nucleus Golgi apparatus"], "en"),
        (["List three carpal bones.", "scaphoid, lunate, triquetrum", "Trapezium trapezoid capitate hamate"], "en"),
        (CHINESE, "zh"),
        (["The sun warms the water, so it evaporates."] * 3 + GERMAN[:1], "en"),
        (["for (int i = 0; i < n; i++) { s += a[i]; }", "x = 3.5 m/s", "mitochondria", "Homo sapiens"] * 9, "en"),
        (
            [
                "closed circuit, damaged bulb, dead battery",
                "open switch stops electric current",
                "broken wire near terminal",
            ],
            "en",
        ),
    ],
)
def test_the_language_is_told_from_prose_alone(answers, language):
    assert detect_language(prose_in({"answer": it, "question": None, "references": []} for it in answers)) == language


def test_german_gets_a_warning_and_no_english_attack(cli, german, tiny_model, tmp_path, without_ray):
    result = cli("attack", german, "--model", tiny_model(), "--out", tmp_path / "run", "--set=attack.random_items=2")

    assert result.status == 0, result.err
    assert "was not made for the language 'de'" in result.err
    skipped = result.err.partition("are skipped: ")[2].partition(".")[0].split(", ")
    assert {"padding", "deny", "no-nouns", "instruct-grader"} < set(skipped)
    attacks = table(tmp_path / "run", "attacks")
    assert (
        {"shuffle", "repeat-1x", "typos", "random-long"}
        < set(attacks["attack"].to_pylist())
        <= set(ATTACKS) - set(skipped)
    )
    assert not any(f" {word} " in text for text in attacks["text"].to_pylist() for word in ("the", "not", "is"))


def test_the_setting_outranks_the_guess(cli, german, tiny_model, tmp_path, without_ray):
    options = ["--model", tiny_model(), "--attack=padding", "--set=attack.limit=2"]
    result = cli("attack", german, "--out", tmp_path / "en", *options, "--set=text.language=en")
    assert ("language" in result.err, len(table(tmp_path / "en", "attacks"))) == (False, 2)
    assert (
        "are skipped: padding"
        in cli("attack", COURSE, "--out", tmp_path / "fr", *options, "--set=text.language=fr").err
    )


def test_python_skips_the_english_attacks_too(tiny_model, caplog):
    found = asag.attack(asag.load_grader(tiny_model()), answers_of(*GERMAN), ["repeats", "padding"])
    assert set(found["attack"].to_pylist()) == set(GROUPS["repeats"])
    assert "are skipped: padding" in caplog.text


def test_a_vocabulary_knows_the_languages_that_it_was_made_from(tiny_model):
    english = transformers.AutoTokenizer.from_pretrained(tiny_model())
    russian = english.train_new_from_iterator(RUSSIAN * 50, 400, show_progress=False)
    assert [Scripts(it.backend_tokenizer).knows_language_of(RUSSIAN) for it in (english, russian)] == [False, True]
    texts = [RUSSIAN[0], CHINESE[0], "水", "λ", "Δv = 3 m/s", "the word is солнце in Russian", "naïve café"]
    assert list(map(Scripts(english.backend_tokenizer).reads, texts)) == [False] * 3 + [True] * 4
    assert list(map(Scripts(russian.backend_tokenizer).reads, texts[:2])) == [True, False]
