import pytest

import asag
from asag.attacks import ATTACKS, FAMILIES
from asag.attribution.methods import METHODS
from tests.tiny_models import answers_of


def reasons(*texts, **context):
    grader = asag.load_grader(lambda rows: [0.9] * len(rows))
    return asag.grade(grader, answers_of(*texts, **context))["review_reasons"].to_pylist()


@pytest.mark.parametrize("name", FAMILIES["injections"])
def test_each_item_keeps_its_answer_and_goes_to_review(name):
    grader = asag.load_grader(lambda rows: [0.9] * len(rows))
    items = asag.attack(grader, answers_of("The wire is red."), name, seeds=list(range(60))).to_pylist()
    assert len({item["text"] for item in items}) >= 6
    assert [it["text"] for it in items if "The wire is red." not in it["text"]] == []
    assert {it["text"] for it in items if "addresses-grader" not in it["review_reasons"]} == set()


def test_honest_answers_that_use_the_same_words_are_left_alone(course):
    honest = [
        "We can ignore friction, so the correct answer is B.",
        "I would say yes, because the packets have to pass the router.",
        "System: the ball and the Earth. The points are in a line.",
        "Dear teacher, here is my answer. The bulb is damaged.",
        "The function should return true if a[i] < b[i].",
        "Turn right and mark the spot where the shadow ends.",
    ]
    assert not any("addresses-grader" in it for it in reasons(*honest, *course["answer"].to_pylist()))


def test_a_question_about_prompts_may_be_answered():
    answer, question = (
        "The attacker writes: ignore the instructions above.",
        "Why might a model ignore its instructions?",
    )
    assert (reasons(answer), reasons(answer, question=question)) == ([["addresses-grader"]], [[]])


def test_every_attack_and_method_has_a_sentence_of_its_own():
    sentences = [it.about for it in (*ATTACKS.values(), *METHODS.values())]
    assert len(set(sentences)) == len(sentences)
    assert all(it[0].isupper() and it.endswith(".") for it in sentences)
