import random
from itertools import permutations
from statistics import fmean

import pytest
from sklearn.metrics import average_precision_score

from asag.metrics import average_precision, evaluate, random_average_precision, rationale_iou, word_average_precision
from tests.metrics.runs import attribution, mark, only, run_of

# Content words: {copper, conducts}, {rubber, insulates, wires}, {glass, shatters}.
ANSWER = "Copper conducts. Rubber insulates the wires. Glass shatters."
WORD_SCORES = [0.1, 0.2, 0.9, 0.3, 0.0, 0.5, -2.0, -0.1]
SENTENCE_SCORES = [0.15, 0.57, -1.05]
EXPLAINED = attribution("0", ANSWER, WORD_SCORES, SENTENCE_SCORES)


def marked(*rationales, explained=True):
    answers = [
        {"answer_id": str(index), "answer": ANSWER, "label": "correct", "human_rationales": marks}
        for index, marks in enumerate(rationales)
    ]
    attributions = [EXPLAINED | {"answer_id": answer["answer_id"]} for answer in answers if explained]
    return evaluate(run_of(answers=answers, attributions=attributions))


@pytest.mark.parametrize(
    ("phrase", "predicted", "expected"),
    [
        ("Rubber insulates", "correct", 2 / 3),
        ("Rubber insulates", "incorrect", 0),
        ("Glass", "incorrect", 1 / 2),
        ("wires. Glass", "correct", 1 / 6),
        ("the", "correct", None),
    ],
)
def test_iou_uses_as_many_sentences_as_the_marks_touch(phrase, predicted, expected):
    assert rationale_iou(ANSWER, EXPLAINED["sentences"], predicted, [mark(ANSWER, phrase)]) == expected


def test_an_unscored_sentence_is_not_picked_before_a_scored_one():
    sentences = attribution("0", ANSWER, WORD_SCORES, [None, -0.5, -1.0])["sentences"]
    assert rationale_iou(ANSWER, sentences, "correct", [mark(ANSWER, "Rubber insulates the wires")]) == 1


def test_average_precision_equals_scikit_learn_with_ties_and_unscored_words():
    draw = random.Random(0)
    for _ in range(20):
        scores, marks = draw.choices([None, -1, 0, 0.5, 2], k=12), [True, *draw.choices([True, False], k=11)]
        expected = average_precision_score(marks, [-9 if score is None else score for score in scores])
        assert average_precision(scores, marks) == pytest.approx(expected)
    assert average_precision([1, 2], [False, False]) is None


@pytest.mark.parametrize("marks", [[1], [1, 0], [1, 1, 0, 0, 0], [1, 1, 1]])
def test_random_average_precision_is_the_mean_over_every_order(marks):
    expected = fmean(average_precision_score(marks, order) for order in permutations(range(len(marks))))
    assert random_average_precision(marks) == pytest.approx(expected)


def test_words_are_scored_toward_the_grade_given_or_by_size():
    words, marks = EXPLAINED["words"], [mark(ANSWER, "Glass")]
    assert word_average_precision(words, "correct", marks) == 1 / 8
    assert word_average_precision(words, "incorrect", marks) == 1
    assert word_average_precision(words, "correct", marks, absolute=True) == 1


def test_the_table_matches_a_count_on_paper():
    table = marked([mark(ANSWER, "Rubber insulates")], [mark(ANSWER, "wires")], [mark(ANSWER, "Copper")], [])
    ig, first, chance = (
        only(table["plausibility"], method=method) for method in ("ig", "first-k-sentences", "random-sentences")
    )
    # IOUs of 2/3, 1/3 and 0. The marked words rank 1st and 3rd; 2nd; 5th.
    assert (ig["answers"], ig["baseline"], ig["mean_iou"]) == (3, False, pytest.approx(1 / 3))
    assert [ig["recall_iou_30"], ig["f1_iou_30"]] == pytest.approx([2 / 3, 0.8])
    assert [ig["recall_iou_40"], ig["f1_iou_40"]] == pytest.approx([1 / 3, 0.5])
    assert ig["average_precision"] == pytest.approx(fmean([(1 + 2 / 3) / 2, 1 / 2, 1 / 5]))
    assert ig["average_precision_absolute"] == pytest.approx(fmean([(1 / 2 + 2 / 4) / 2, 1 / 3, 1 / 7]))
    # IOUs of 0, 0 and 1/2, which does not exceed 0.5.
    assert [first["mean_iou"], first["recall_iou_40"], first["recall_iou_50"]] == pytest.approx([1 / 6, 1 / 3, 0])
    # Each answer's one overlapping sentence is drawn a third of the time.
    assert [chance["mean_iou"], chance["recall_iou_10"]] == pytest.approx([(2 / 3 + 1 / 3 + 1 / 2) / 9, 1 / 3])


def test_the_random_baseline_samples_when_there_are_too_many_choices():
    answer = " ".join(f"Word{letter} is here." for letter in "abcdefghijklmnopqrst")
    marks = [mark(answer, answer[: len(answer) // 2])]
    run = run_of(
        answers=[{"answer_id": "0", "answer": answer, "label": "correct", "human_rationales": marks}],
        attributions=[attribution("0", answer, [0.0] * 60, [0.0] * 20)],
    )
    # Ten sentences of twenty share five with another ten on average, for an IOU near 5/15.
    assert only(evaluate(run)["plausibility"], method="random-sentences")["mean_iou"] == pytest.approx(0.34, abs=0.04)


def test_an_answer_with_two_markers_counts_once_and_their_marks_are_not_merged():
    metrics = marked([mark(ANSWER, "Rubber insulates the wires", "A"), mark(ANSWER, "Glass", "B")])
    row = only(metrics["plausibility"], method="ig")
    assert (row["answers"], row["mean_iou"], row["recall_iou_50"]) == (1, 0.5, 0.5)


def test_agreement_matches_a_case_worked_out_on_paper():
    metrics = marked(
        [mark(ANSWER, "Rubber insulates the wires", "A"), mark(ANSWER, "wires", "B"), mark(ANSWER, "Glass", "B")],
        [mark(ANSWER, "Copper conducts", "B"), mark(ANSWER, "Copper conducts.", "A")],
        [mark(ANSWER, "Copper", "A"), mark(ANSWER, "Glass", "A")],
        explained=False,
    )
    assert list(metrics) == ["agreement"]
    row = only(metrics["agreement"], first_marker="A", second_marker="B")
    # IOUs of 1/4 and 1; the third answer has one marker.
    assert (row["answers"], row["mean_iou"], row["f1_iou_20"], row["recall_iou_30"]) == (2, 0.625, 1, 0.5)
    # Of eight words A marks four and B two, one of them shared.
    a_finds_b, b_finds_a = (1 / 4 + 2 / 8) / 2, (1 / 2 + 3 * 4 / 8) / 4
    assert row["average_precision"] == pytest.approx(fmean([fmean([a_finds_b, b_finds_a]), 1]))
