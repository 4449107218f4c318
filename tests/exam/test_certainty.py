"""The proof takes as certain only what a person judged alone, under today's key, before seeing the guess."""

import pyarrow as pa
import pytest

import asag
from asag.runs.ledger import AFTER_GUESS, ALONE, BULK, Change
from tests.exam.exams import finish, indifferent, label_of, made_up_exam, opened

pytestmark = pytest.mark.usefixtures("without_ray")


def share_wrong(marking, truth):
    grades = marking.grades().to_pylist()
    return sum(row["grade"] != truth[row["answer_id"]] for row in grades) / len(grades)


def mark_all_asked(stored, truth):
    asked = []
    while answer := stored.current("Ann"):
        stored.write([Change(answer["key"], label=truth[answer["answer_id"]], shared=True, basis=ALONE)], "Ann")
        asked.append(answer["answer_id"])
    return asked


@pytest.mark.parametrize(("basis", "is_proven"), [(ALONE, True), (BULK, False), (AFTER_GUESS, False)])
def test_marks_in_bulk_or_after_the_guess_stand_and_are_audited(basis, is_proven):
    answers, credits = made_up_exam(20)
    truth = {name: label_of(credit) for name, credit in credits.items()}
    marking = asag.start_marking(indifferent, answers, max_error=0.1)
    marking.write([Change(row["key"], label="correct", basis=basis) for row in marking.exam.answers.values()])
    assert set(marking.grades()["graded_by"].to_pylist()) == {"correction"}
    assert (marking.progress()["finished"], share_wrong(marking, truth) > 0.5) == (is_proven, True)
    finish(marking, truth.get)
    assert is_proven or share_wrong(marking, truth) <= marking.progress()["bound"] <= 0.1


def test_a_lost_bet_is_not_given_back_when_the_person_gives_way_to_the_guess():
    answers, credits = made_up_exam(60)
    marking = asag.start_marking(indifferent, answers)
    while (name := marking.next()) and not marking.audit.draws:
        marking.mark(name, label_of(credits[name]))
    key = marking.exam.answers[name]["key"]
    guess = marking.outlook.guess_of(key).label
    marking.mark(name, "incorrect" if guess == "correct" else "correct")
    lost = marking.coverage.evidence.sum()
    assert lost < 0
    marking.take(marking.standings.undo_for(None, "undo", None)[0])
    marking.write([Change(key, label=guess, shared=True, basis=AFTER_GUESS)])
    assert (marking.coverage.evidence.sum(), marking.standings.of(key).certain) == (lost, False)
    assert marking.coverage.odd.sum() == len(marking.covered(key))
    assert marking.next() != name


def test_a_mark_after_a_look_at_the_guess_is_not_certain(tmp_path):
    stored = opened(tmp_path, made_up_exam(3)[0])
    seen, unseen = list(stored.standings.answers)[:2]
    stored.show_guesses([seen], "Ann")
    stored = opened(tmp_path)
    stored.write([Change(key, label="correct", basis=ALONE) for key in (seen, unseen)], "Ann")
    assert [stored.standings.of(key).certain for key in (seen, unseen)] == [False, True]


def test_a_reversed_key_must_be_proven_again_and_one_that_is_put_back_need_not(tmp_path):
    answers, credits = made_up_exam(30)
    truth = {name: label_of(credit) for name, credit in credits.items()}
    stored = opened(tmp_path, answers, max_error=0.15)
    mark_all_asked(stored, truth)
    proven = stored.progress
    assert stored.marking.audit.draws
    rows = [
        row | {"reference": "the wire is cut"} if row["question_id"] == "q1" else row for row in answers.to_pylist()
    ]
    revised = opened(tmp_path, pa.Table.from_pylist(rows)).progress
    assert (revised["finished"], revised["bound"] >= 0.5, revised["second_look"] > 0) == (False, True, True)
    back = opened(tmp_path, answers).progress
    assert (back["finished"], back["bound"], back["second_look"]) == (True, proven["bound"], 0)

    stored = opened(tmp_path, pa.Table.from_pylist(rows))
    truth |= {name: label_of(credit == 0.5) for name, credit in credits.items() if name.startswith("q1")}
    mark_all_asked(stored, truth)
    assert share_wrong(stored.marking, truth) <= stored.progress["bound"] <= 0.15
