import pytest

from asag.metrics import evaluate
from tests.metrics.runs import LABEL, only, run_of


def attacked(*cases, **others):
    """A case is a question, then the label, the grade before and after, and `+` if the text changed."""
    answers = [{"answer_id": str(n), "question_id": case[0], "split": "ua"} for n, case in enumerate(cases)]
    items = [
        answer
        | {"attack": "shuffle", "variant": "default", "changed": case.endswith("+")}
        | {"label": LABEL[case[2]], "original_predicted": LABEL[case[3]], "predicted": LABEL[case[4]]}
        for answer, case in zip(answers, cases, strict=True)
    ]
    return evaluate(run_of(answers=answers, attacks=items, **others))["attacks"]


@pytest.mark.parametrize(
    ("label", "scope", "items", "before", "after", "change"),
    [
        ("all", "all", 8, 6 / 8, 5 / 8, -12.5),
        ("correct", "all", 4, 1, 1 / 2, -50),
        ("incorrect", "all", 4, 1 / 2, 3 / 4, 25),
        ("all", "changed", 5, 4 / 5, 3 / 5, -20),
        ("correct", "changed", 3, 1, 1 / 3, -200 / 3),
        ("incorrect", "changed", 2, 1 / 2, 1, 50),
    ],
)
def test_changes_match_a_count_on_paper(label, scope, items, before, after, change):
    table = attacked("a cci+", "a cci+", "b ccc+", "b ccc", "a ici+", "b iii+", "a iii", "b icc", "a -ci+")
    row = only(table, label=label, scope=scope)
    assert [row["items"], row["accuracy_before"], row["accuracy_after"], row["change"]] == pytest.approx(
        [items, before, after, change]
    )


def test_the_interval_is_paired():
    # The questions differ in accuracy, but each loses one answer in two, so every draw loses 50 points.
    row = only(attacked("a cci+", "a ccc+", "b cci+", "b cii+"), label="all", scope="all")
    assert (row["change_low"], row["change"], row["change_high"]) == (-50, -50, -50)


def test_the_interval_spans_questions_that_differ():
    row = only(attacked(*["a cci+"] * 20, *["b ccc+"] * 20), label="all", scope="all")
    assert (row["change_low"], row["change_high"], row["questions"]) == (-100, 0, 2)


def test_an_attack_that_changes_nothing_has_null_figures_over_the_changed():
    row = only(attacked("a ccc", "b iii"), label="all", scope="changed")
    assert (row["items"], row["accuracy_before"], row["change"], row["change_low"]) == (0, None, None, None)


def test_an_item_belongs_to_the_set_of_its_answers_role():
    table = attacked("a cci+", "a ccc+", roles=[{"answer_id": "0", "role": "dev"}])
    assert only(table, split="dev", independent=False, label="all", scope="all")["change"] == -100
    assert only(table, split="ua", independent=True, label="all", scope="all")["change"] == 0
