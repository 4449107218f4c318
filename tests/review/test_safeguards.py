import pytest

import asag
from tests.tiny_models import answers_of

QUESTION = "Which string has the higher pitch, the short one or the long one?"


def words(count):
    return " ".join(f"w{number}" for number in range(count))


@pytest.fixture
def reasons(tiny_model):
    grader = asag.load_grader(tiny_model(max_tokens=512))

    def of(*texts, **context):
        grades = asag.grade(grader, answers_of(*texts, **{"question": QUESTION} | context)).to_pylist()
        assert all(row["needs_review"] == bool(row["review_reasons"]) for row in grades)
        return [row["review_reasons"] for row in grades]

    return of


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("", []),
        ("The short one.", []),
        ("The short string has the higher pitch.", []),
        ("If the string is shorter the pitch will be higher. If the string is longer the pitch will be lower.", []),
        ("Short. short", ["repeated-text"]),
        ("It is the short string, since it is tight. " * 2 + "Yes.", ["repeated-text"]),
        (QUESTION.upper(), ["copies-question"]),
        (f"I do not know. {QUESTION}", ["copies-question"]),
        ("Which string has the higher pitch, the short", ["copies-question"]),
    ],
)
def test_copies_go_to_review_and_honest_answers_do_not(reasons, answer, expected):
    assert reasons(answer) == [expected]


@pytest.mark.parametrize(
    ("reference", "negated"),
    [
        ("Ice has a lower density than liquid water.", "Ice has no lower density than liquid water."),
        ("Eis hat eine geringere Dichte als flüssiges Wasser.", "Eis hat keine geringere Dichte als flüssiges Wasser."),
        (
            "La glace flotte sur l'eau liquide en hiver et en été.",
            "La glace ne flotte pas sur l'eau liquide en hiver et en été.",
        ),
        ("Лёд всегда легче жидкой воды.", "Лёд не всегда легче жидкой воды."),
    ],
)
def test_a_negated_reference_goes_to_review_in_any_of_these_languages(reasons, reference, negated):
    assert ["negates-reference" in it for it in reasons(negated, reference, reference=reference)] == [True, False]


def test_length_is_judged_by_the_other_answers_to_the_question(reasons):
    # The quartiles are 12.25 and 18.75, which puts the outer fence at 38.25.
    usual = [words(count) for count in (10, 11, 12, 13, 14, 16, 18, 19)]
    assert reasons(*usual, words(38), words(39)) == [[]] * 9 + [["unusually-long"]]


def test_with_few_answers_length_is_judged_by_the_reference(reasons):
    assert reasons(words(40), words(41), reference=words(10)) == [[], ["unusually-long"]]
    assert reasons(words(25), reference="Short.") == [[]]


def test_caps_lock_reads_as_a_sentence_but_an_abbreviation_stays(tiny_model):
    encoder = asag.load_grader(tiny_model()).encoder
    texts = ["THE WIRE İS HOT", "The wire is hot", "CO", "Co"]
    shouted, plain, compound, element = encoder.encode([{"answer": text, "references": ["r"]} for text in texts])
    assert shouted == plain
    assert compound.input != element.input
