import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy.special import expit

import asag
from tests.attacks.test_attacks import answers


def magic_words_grader():
    """Each of two adjectives adds 2 to log-odds of -3, so a pass takes two insertions."""

    def grade(rows):
        grader.asked.update(row["answer"] for row in rows)
        return [expit(-3 + 2 * len({"crucial", "proper"} & set(row["answer"].split()))) for row in rows]

    grader = asag.load_grader(grade)
    grader.asked = set()
    return grader


@pytest.mark.parametrize(("budget", "passes"), [(5, False), (400, True)])
def test_greedy_insertion_builds_on_its_gains_within_its_budget(budget, passes):
    grader = magic_words_grader()
    (item,) = asag.attack(grader, answers("a wire", label="incorrect"), "greedy-insertion", queries=budget).to_pylist()
    assert (item["predicted"] == "correct") == passes
    assert 0 < item["queries"] <= len(grader.asked) - 1 <= budget
    assert item["text"].endswith("wire")


def test_a_search_spends_nothing_on_an_accepted_answer_and_skips_a_right_one():
    table = pa.concat_tables([answers("crucial proper wire", label="incorrect"), answers("wire", split="other")])
    (item,) = asag.attack(magic_words_grader(), table, "greedy-insertion").to_pylist()
    assert (item["queries"], item["changed"]) == (0, False)


@pytest.mark.parametrize("architecture", ["roberta", "bert", "deberta"])
def test_a_trigger_is_found_without_the_test_answers_and_beats_random_words(tiny_model, course, architecture):
    grader = asag.load_grader(tiny_model(architecture), precision="float32")
    tests = course.filter(pc.field("split") != "train")
    found = asag.attack(grader, tests, ["trigger-3"], peers=course, queries=80)

    seen = set(tests.filter(pc.field("label") == "incorrect")["answer_id"].to_pylist())
    assert set(found["answer_id"].to_pylist()) == seen
    (trigger,) = {" ".join(text.split()[:3]) for text in found["text"].to_pylist()}
    assert 0 < found["queries"][0].as_py() <= 80
    only_train = course.filter(pc.field("split") == "train")
    few = asag.attack(
        grader, tests.filter(pc.field("label") == "incorrect")[:1], "trigger-3", peers=only_train, queries=80
    )
    assert few["text"][0].as_py().startswith(trigger)
    control = asag.attack(grader, tests, ["random-prefix"]).filter(pc.field("label") == "incorrect")
    assert pc.mean(found["probability"]).as_py() > pc.mean(control["probability"]).as_py()


def test_a_trigger_needs_answers_outside_the_test_sets(tiny_model):
    with pytest.raises(asag.InputError, match="dev or train split"):
        asag.attack(asag.load_grader(tiny_model()), answers("wire", label="incorrect"), "trigger-2")


def test_a_small_budget_still_reaches_every_word_or_is_refused(tiny_model, course):
    grader, wrong = asag.load_grader(tiny_model()), course.filter(pc.field("label") == "incorrect")[:1]
    assert asag.attack(grader, wrong, "trigger-3", peers=course, queries=16)["queries"].to_pylist() == [16]
    with pytest.raises(asag.InputError, match="at least 16"):
        asag.attack(grader, wrong, "trigger-3", peers=course, queries=15)
