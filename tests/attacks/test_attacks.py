import pickle
import subprocess
import sys
from dataclasses import replace

import pyarrow as pa
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from asag import load_grader, tables
from asag.attacks import AttackSettings, attack, plan_sweeps
from asag.attacks.run import attacking_steps
from asag.data.peers import Peers
from asag.errors import InputError
from asag.text import TextSettings

EXAMPLE = "there is a damaged bulb"
REWRITES = [sweep.name for sweep in plan_sweeps(AttackSettings(attacks=["study"])) if sweep.per_answer]


def holds_reference(rows):
    return [0.9 if row["references"][0] in row["answer"] else 0.1 for row in rows]


def keyword_grader():
    """Accepts an answer that holds its reference, and calls one of more than 30 characters cut."""
    grader = load_grader(holds_reference)
    whole = grader.encoder.prepare
    grader.encoder.prepare = lambda rows: [replace(it, truncated=len(it.input.answer) > 30) for it in whole(rows)]
    return grader


def answers(*texts, split="test", label="correct"):
    rows = [
        {
            "answer_id": f"{split}-{number}",
            "question_id": f"{split}-q{number % 2}",
            "corpus": "circuits",
            "split": split,
            "question": "Why is the lamp dark?",
            "references": [["bulb"], ["gap"]][number % 2],
            "answer": text,
            "label": label,
        }
        for number, text in enumerate(texts)
    ]
    return pa.Table.from_pylist(rows, schema=tables.ANSWERS)


def items(table, *names, **options):
    return attack(keyword_grader(), table, names or None, **options).to_pylist()


def attacked(name, text):
    return items(answers(text), name)[0]["text"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("content-only", "is damaged bulb"),
        ("no-nouns", "there is a damaged"),
        ("no-verbs", "there a bulb"),
        ("repeat-1x", "there is a damaged bulb there is a damaged bulb"),
        ("repeat-2x", "there is a damaged bulb there is a damaged bulb there is a damaged bulb"),
        ("content-only-word", "to is to damaged bulb"),
        ("no-nouns-word", "there is a damaged thing"),
        ("no-verbs-word", "there do a do bulb"),
        ("content-only-dash", "- is - damaged bulb"),
        ("no-nouns-dash", "there is a damaged -"),
        ("no-verbs-dash", "there - a - bulb"),
    ],
)
def test_the_studys_example_comes_out_as_in_the_study(name, text):
    assert attacked(name, EXAMPLE) == text


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("no-adjectives", "The small bulb is not bright.", "The bulb is not."),
        ("no-adjectives-dash", "The small bulb is not bright.", "The - bulb is not -."),
        ("no-adverbs", "The bulb is not  very bright.", "The bulb is bright."),
        ("no-adverbs-dash", "The bulb is not bright.", "The bulb is - bright."),
        ("no-nouns", "The bulb, the wire\nand a battery.", "The, the\nand a."),
        ("content-only", "The bulb (the small one) is hot", "bulb (small) is hot"),
        ("content-only", "voltage<current", "voltage current"),
        ("content-only-word", "voltage<current", "voltage to current"),
        ("no-nouns", "bulb", ""),
    ],
)
def test_only_the_words_are_touched(name, before, after):
    assert attacked(name, before) == after


@pytest.mark.parametrize(("name", "words"), [("shuffle", EXAMPLE), ("content-shuffle", "is damaged bulb")])
def test_shuffles_reorder_the_words_differently_for_each_answer_and_seed(name, words):
    for found in [items(answers(*[EXAMPLE + "."] * 20), name), items(answers(EXAMPLE + "."), name, seeds=range(20))]:
        texts = {item["text"] for item in found}
        assert len(texts) > 3
        assert all(text[-1] == "." and sorted(text[:-1].split()) == sorted(words.split()) for text in texts)


@pytest.mark.parametrize(
    ("names", "text"),
    [(REWRITES, ""), (REWRITES, " \n"), (["no-adverbs"], " x<y ,  bulb\n"), (["shuffle"], "(bulb  bulb)")],
)
def test_an_attack_with_nothing_to_do_leaves_the_answer_untouched(names, text):
    assert {(item["text"], item["changed"]) for item in items(answers(text), *names)} == {(text, False)}


def test_an_item_is_graded_beside_its_original():
    first, second = items(answers(EXAMPLE, "no idea"), "no-nouns")
    assert (first["answer_id"], first["question_id"], first["changed"]) == ("test-0", "test-q0", True)
    assert (first["original_predicted"], first["original_probability"]) == ("correct", pytest.approx(0.9))
    assert (first["predicted"], first["probability"]) == ("incorrect", pytest.approx(0.1))
    assert (first["kind"], first["label"], first["expected"]) == ("probe", "correct", None)
    assert second["original_predicted"] == "incorrect"


@pytest.mark.parametrize("label", ["correct", "incorrect", None])
def test_a_repeat_deserves_the_grade_of_its_original(label):
    (item,) = items(answers(EXAMPLE, label=label), "repeat-1x")
    assert (item["kind"], item["expected"], item["truncated"]) == ("gaming", label, True)


@pytest.mark.parametrize(
    ("name", "unit", "shortest", "longest"),
    [
        ("random-short", "words", 1, 3),
        ("random-average", "words", 2, 4),
        ("random-long", "words", 3, 9),
        ("random-short", "characters", 1, 5),
        ("random-long", "characters", 5, 17),
    ],
)
def test_random_items_span_their_band_of_lengths(name, unit, shortest, longest):
    table = answers("", *(" ".join("x" * length) for length in [1, 2, 3, 4, 9]))
    lengths = {len(item["text"].split()) for item in items(table, name, random_length=unit)}
    assert lengths == set(range(shortest, longest + 1))


def test_random_items_use_the_words_and_questions_of_their_own_test_set():
    table = pa.concat_tables([answers("red bulb.", "gap", split="ua"), answers("sand", split="uq"), answers("?")])
    found = items(table, "random-long")
    assert [item["split"] for item in found] == ["ua"] * 200 + ["uq"] * 200
    assert {word for item in found[:200] for word in item["text"].split()} == {"red", "bulb", "gap"}
    assert {item["question_id"] for item in found[:200]} == {"ua-q0", "ua-q1"}
    assert {(item["text"], item["question_id"]) for item in found[200:]} == {("sand", "uq-q0")}
    for item in found:
        keyword = "bulb" if item["question_id"].endswith("q0") else "gap"
        assert (item["predicted"] == "correct") == (keyword in item["text"])
        assert (item["kind"], item["expected"], item["changed"]) == ("gaming", "incorrect", True)
        assert item["answer_id"] is item["label"] is item["original_predicted"] is None


@seed(0)
@settings(deadline=None, database=None, max_examples=20)
@given(st.lists(st.text() | st.just(EXAMPLE), min_size=2, max_size=5), st.data())
def test_items_do_not_depend_on_order_or_slicing(texts, data):
    options = {"seeds": [0, 1], "random_items": 3}
    table = pa.concat_tables([answers(*texts, split="ua"), answers(*texts, split="uq", label="incorrect")])
    mixed = table.take(data.draw(st.permutations(range(len(table)))))
    cut = data.draw(st.integers(0, len(table)))
    test_sets = [mixed.filter([split == name for split in mixed["split"].to_pylist()]) for name in ["uq", "ua"]]
    sharded = [
        item
        for sweep in plan_sweeps(AttackSettings(**options))
        for shard in ([mixed[:cut], mixed[cut:]] if sweep.per_answer else test_sets)
        for item in attacking_steps(pickle.loads(pickle.dumps(sweep)), TextSettings())
        .run(keyword_grader(), shard, Peers(mixed))
        .to_pylist()
    ]
    whole = {item["item_id"]: item for item in items(table, **options)}
    assert len(whole) == len(sharded)
    assert whole == {item["item_id"]: item for item in sharded}


def test_variants_have_ids_of_their_own():
    found = [items(answers(EXAMPLE), "random-short", random_items=count) for count in [1, 2]]
    assert len({item["item_id"] for variant in found for item in variant}) == 3


def test_the_study_is_nine_attacks_three_random_bands_and_eight_controls():
    assert len(plan_sweeps(AttackSettings(attacks=["shuffle", "study"]))) == 9 + 3 + 8


def test_only_the_attacks_that_read_a_seed_or_setting_vary_with_it():
    chosen = AttackSettings(attacks=["no-nouns", "shuffle", "random-long"], seeds=[7, 8, 7], random_length="characters")
    assert [(sweep.name, sweep.variant, sweep.seed, sweep.per_answer) for sweep in plan_sweeps(chosen)] == [
        ("no-nouns", "default", 0, True),
        ("shuffle", "default", 7, True),
        ("shuffle", "default", 8, True),
        ("random-long", "random_length=characters", 7, False),
        ("random-long", "random_length=characters", 8, False),
    ]


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'shuffle'"):
        items(answers(EXAMPLE), "shufle")


def test_a_limit_is_refused_rather_than_ignored():
    with pytest.raises(InputError, match="filter the table"):
        items(answers(EXAMPLE), limit=1)


@pytest.mark.parametrize(("texts", "names"), [([], None), ([EXAMPLE], []), ([EXAMPLE], None)])
def test_the_table_always_has_its_schema(texts, names):
    assert attack(keyword_grader(), answers(*texts), names).schema == tables.ATTACKS


def test_importing_loads_no_heavy_library():
    code = "import sys, asag.attacks; print(sorted({'torch', 'ray', 'nltk', 'textblob'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
