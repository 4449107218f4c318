"""Marking by criteria: what is guessed, what stands, and what a changed rubric does."""

import random
from itertools import groupby

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import asag
from asag.exam.page.actions import Actions
from tests.exam.exams import IDEAS, by_wording, earned, finish, indifferent, made_up_exam, opened, rubric_exam

GAP, CURRENT, HEAVY = IDEAS


def points_of(table):
    return {row["answer_id"]: row["points"] for row in table.to_pylist()}


def verdicts_in(table):
    found = {}
    for row in table.to_pylist():
        found.setdefault(row["answer_id"], {})[row["criterion"]] = row["met"]
    return found


def test_with_no_marks_each_criterion_is_guessed_with_its_evidence_and_the_points_are_their_sum():
    answers, truth = rubric_exam()
    marking, texts = (
        asag.start_marking(by_wording, answers),
        {it["answer_id"]: it["answer"] for it in answers.to_pylist()},
    )
    assert verdicts_in(marking.criterion_grades()) == truth
    assert points_of(marking.grades()) == {name: earned(met) for name, met in truth.items()}
    for row in marking.criterion_grades().to_pylist():
        span = row["evidence"]
        assert (span and texts[row["answer_id"]][span["start"] : span["end"]]) == (
            f"{row['criterion']}." if row["met"] else None
        )


def test_marks_alone_teach_the_criteria_and_the_proof_covers_the_points():
    answers, truth = rubric_exam(200)
    marking = asag.start_marking(indifferent, answers, max_error=0.1)
    asked = finish(marking, truth.get)
    assert len(asked) < 80
    assert verdicts_in(marking.criterion_grades()) == truth
    assert {it["answer_id"] for it in marking.criterion_grades().to_pylist() if it["graded_by"] == "correction"} == set(
        asked
    )
    assert marking.progress()["bound"] <= 0.1


def test_totals_alone_give_the_same_points_as_without_a_rubric():
    answers, truth = rubric_exam()
    plain = answers.drop_columns("criteria").append_column("max_score", pa.repeat(3.0, len(answers)))
    markings = [asag.start_marking(indifferent, table) for table in (answers, plain)]
    for marking in markings:
        for name in list(truth)[:15]:
            marking.mark(name, earned(truth[name]))
    assert points_of(markings[0].grades()) == points_of(markings[1].grades())


def test_one_criterion_can_be_marked_at_a_time_and_bad_marks_are_refused():
    answers, truth = rubric_exam(5)
    marking = asag.start_marking(by_wording, answers)
    marking.mark("a0", {GAP: not truth["a0"][GAP]})
    assert points_of(marking.grades())["a0"] == earned(truth["a0"] | {GAP: not truth["a0"][GAP]})
    assert [it["graded_by"] for it in marking.criterion_grades().to_pylist()[:3]] == ["correction", "model", "model"]
    for mark, cause in [
        ({GAP: not truth["a0"][GAP]}, "still needs"),
        ({"Gap": True}, "Unknown criterion"),
        ({GAP: "no"}, "True or"),
    ]:
        with pytest.raises(asag.InputError, match=cause):
            marking.mark("a0", mark)
    marking.mark("a0", {CURRENT: True, HEAVY: False})
    assert marking.grades().to_pylist()[0]["graded_by"] == "correction"
    assert verdicts_in(marking.criterion_grades())["a0"] == {GAP: not truth["a0"][GAP], CURRENT: True, HEAVY: False}


def test_a_rubric_that_only_takes_away_starts_from_the_maximum():
    answers, truth = rubric_exam(8, {HEAVY: -1.5})
    marking = asag.start_marking(by_wording, answers.append_column("max_score", pa.repeat(2, 8)))
    assert points_of(marking.grades()) == {name: 0.5 if met[HEAVY] else 2 for name, met in truth.items()}


class Page:
    def __init__(self, folder, answers, truth):
        self.folder, self.truth = folder, truth
        self.open(answers)

    def open(self, answers=None):
        self.stored = opened(self.folder, answers, max_error=0.2)
        self.actions = Actions(self.stored, "")

    def ask(self, action, **fields):
        return self.actions(action, {"marker": "Ann", **fields})

    def mark(self, most=999):
        marked = []
        while len(marked) < most and (card := self.ask("open")["card"]):
            marked.append(name := self.stored.standings.answer(card["key"])["answer_id"])
            met = {it["text"]: self.truth[name][it["text"]] for it in card["criteria"]}
            self.ask("mark", key=card["key"], seen=card["seen"], met=met)
        return marked

    def set(self, ideas, cap=""):
        seen = {"q1": self.ask("question", question="q1")["question"]["rubric"]}
        return self.ask("rubric", question="q1", seen=seen, cap=cap, criteria=[[a, str(b)] for a, b in ideas.items()])

    def table(self, name):
        return pq.read_table(self.folder / "run" / name)


def test_new_points_rescore_everyone_with_no_new_reading_and_marks_stay_certain(tmp_path):
    page = Page(tmp_path, *rubric_exam())
    marked, states = page.mark(12), page.table("states")
    before = verdicts_in(page.table("criterion_grades"))
    page.set(ideas := IDEAS | {GAP: 5.0})
    assert page.table("states") == states
    for _ in ("at once", "and when opened again"):
        assert points_of(page.table("final_grades")) == {name: earned(met, ideas) for name, met in before.items()}
        assert set(page.table("final_grades")["max_points"].to_pylist()) == {6}
        assert page.stored.progress["marked"] == 12
        page.open()
    assert not set(page.mark()) & set(marked)


def test_a_new_criterion_is_guessed_for_marked_answers_and_only_some_are_asked_again(tmp_path):
    answers, truth = rubric_exam(120, {GAP: 2.0, HEAVY: -1.0})
    page = Page(tmp_path, answers, truth)
    first = page.mark(60)
    page.set(IDEAS)
    own = [it for it in page.table("criterion_grades").to_pylist() if it["answer_id"] == first[0]]
    assert [it["graded_by"] for it in own] == ["correction", "model", "correction"]
    card = page.ask("open", key=page.stored.exam.answers[first[0]]["key"])["card"]
    assert card["met"] == {it: truth[first[0]][it] for it in (GAP, HEAVY)}
    assert not set(page.mark()) >= set(first)
    assert verdicts_in(page.table("criterion_grades")) == truth


def test_the_pages_rubric_outlives_the_same_table_and_gives_way_to_a_changed_one(tmp_path):
    answers, truth = rubric_exam(6)
    page = Page(tmp_path, answers, truth)
    page.mark()
    page.set(IDEAS | {GAP: 4.0})
    for ideas, gap in ((IDEAS, 4), (IDEAS | {GAP: 9.0}, 9), (IDEAS, 2)):
        page.open(rubric_exam(6, ideas)[0])
        assert page.ask("question", question="q1")["question"]["criteria"][0]["points"] == gap
        assert page.stored.progress["marked"] == page.stored.progress["read"] >= 5


@pytest.mark.parametrize(
    ("criteria", "cause"),
    [
        ([[GAP, "1"], ["", ""], [GAP.upper(), "2"]], "Row 3: the criterion .* is repeated from Row 1"),
        ([[GAP, "two"]], "Row 1: the points 'two' is not a number"),
        ([[GAP, "-1"]], "give no points"),
    ],
)
def test_a_bad_rubric_names_its_row_and_changes_nothing(tmp_path, criteria, cause):
    page = Page(tmp_path, *rubric_exam(4))
    page.mark(2)
    before, seen = page.table("ledger"), {"q1": page.ask("question", question="q1")["question"]["rubric"]}
    with pytest.raises(asag.InputError, match=cause):
        page.ask("rubric", question="q1", seen=seen, criteria=criteria)
    with pytest.raises(asag.InputError, match="changed this rubric meanwhile"):
        page.ask("rubric", question="q1", seen={"q1": "older"}, criteria=[[GAP, "1"]])
    assert page.table("ledger") == before


def test_ticks_under_a_rubric_that_has_gone_and_ticks_that_differ_unseen_do_not_stand(tmp_path):
    page = Page(tmp_path, *rubric_exam(4, {GAP: 1.0, CURRENT: 1.0}))
    card = page.ask("open")["card"]
    fields = {"key": card["key"], "seen": card["seen"]}
    page.ask("mark", **fields, met={GAP: True, CURRENT: False})
    assert "was marked" in page.ask("mark", **fields, marker="Bo", met={GAP: False, CURRENT: True})["conflict"]
    page.set({GAP: 1})
    assert "rubric was changed" in page.ask("mark", **fields, met={GAP: False, CURRENT: False})["conflict"]
    assert page.stored.standings.of(card["key"]).points == 1


@pytest.mark.parametrize("seed", range(2))
def test_whatever_happens_to_a_rubric_criteria_add_up_verdicts_stay_and_released_grades_stand(seed, tmp_path):
    draws, (answers, truth) = random.Random(seed), rubric_exam(10, seed=seed)
    page, ideas, released = Page(tmp_path, answers, truth), IDEAS, None
    for step in range(14):
        if step == 9:
            page.mark()
            page.stored.release()
            released = page.table("final_grades"), page.table("criterion_grades").drop_columns("doubt")
        elif step % 2:
            ideas = {it: draws.choice([0.5, 1, 3]) for it in draws.sample(list(IDEAS), draws.randint(1, 3))}
            page.set(ideas)
        else:
            page.mark(2) if step % 4 and not released else page.open()
        criteria = page.table("criterion_grades")
        if released:
            assert (page.table("final_grades"), criteria.drop_columns("doubt")) == released
            continue
        assert points_of(page.table("final_grades")) == {
            name: earned(met, ideas) for name, met in verdicts_in(criteria).items()
        }
        for row in criteria.to_pylist():
            assert row["graded_by"] == "model" or row["met"] == truth[row["answer_id"]][row["criterion"]]


@pytest.mark.parametrize("confidence", [0.9, None])
def test_one_question_is_asked_at_a_time(confidence):
    quizzes = [made_up_exam(30, seed) for seed in range(3)]
    rows = [
        row | {name: f"{row[name]}-{number}" for name in ("answer_id", "question_id")}
        for number, (table, _) in enumerate(quizzes)
        for row in table.to_pylist()
    ]
    changes = {}
    for is_free in (False, True):
        marking = asag.start_marking(indifferent, pa.Table.from_pylist(rows), confidence=confidence, free_order=is_free)
        asked = finish(marking, lambda name: 4 * quizzes[int(name[-1])][1][name[:-2]])
        changes[is_free] = len(list(groupby(marking.exam.answers[name]["question_id"] for name in asked))) - 1
    assert changes[False] <= 3 * 6 < changes[True]


@pytest.fixture
def twins(tmp_path):
    """Four students wrote the same, which meets the gap alone, and a fifth wrote nothing."""
    rows = rubric_exam(5, {GAP: 2.0, CURRENT: 1.0})[0].to_pylist()
    answers = pa.Table.from_pylist([row | {"answer": GAP * (row is not rows[4])} for row in rows])
    page = Page(tmp_path, answers, {row["answer_id"]: {GAP: True, CURRENT: False, HEAVY: False} for row in rows})
    page.mark()

    def appeal(name, **fields):
        card = page.ask("open", key=page.stored.exam.answers[name]["key"])["card"]
        page.ask(
            "mark",
            key=card["key"],
            seen=card["seen"],
            alone=card["alone"],
            **fields or {"met": {GAP: True, CURRENT: True}},
        )

    page.appeal, page.points = appeal, lambda: page.table("final_grades")["points"].to_pylist()
    return page


def test_an_appeal_and_a_marked_blank_keep_their_verdicts_and_reach_nobody_else_under_a_new_criterion(twins):
    for name in ("a1", "a4"):
        twins.appeal(name)
    twins.set(IDEAS)
    assert twins.points()[1::3] in ([3, 3], [2, 3])
    while card := twins.ask("open")["card"]:
        met = {GAP: True, CURRENT: False, HEAVY: False} | card["met"]
        twins.ask("mark", key=card["key"], seen=card["seen"], alone=card["alone"], met=met)
    assert twins.points() == [2, 3, 2, 2, 3]


def test_an_appeal_after_a_release_stands_as_given_and_a_regrade_keeps_its_verdicts(twins):
    twins.stored.release()
    twins.appeal("a1")
    twins.set({GAP: 4, CURRENT: 1, HEAVY: 0})
    assert twins.points() == [2, 3, 2, 2, 0]
    twins.ask("regrade", code=twins.ask("preview")["regrade"]["code"])
    assert twins.points() == [4, 5, 4, 4, 0]


def test_a_twins_own_total_has_no_guessed_criteria_and_a_total_for_another_maximum_is_not_stored(twins):
    twins.appeal("a1", mark=0)
    assert "a1" not in verdicts_in(twins.table("criterion_grades"))
    assert (
        "rubric was changed"
        in twins.ask("mark", key=twins.stored.exam.answers["a2"]["key"], mark=1, maximum=9)["conflict"]
    )


def test_a_second_markers_dispute_is_settled_for_every_twin(twins):
    key = next(it.key for it in twins.stored.standings.entries)
    twins.ask("mark", marker="Bo", key=key, second=True, met={GAP: True, CURRENT: True})
    twins.appeal(twins.stored.standings.answer(key)["answer_id"])
    assert twins.points() == [3, 3, 3, 3, 0]


def test_scores_from_the_input_prove_nothing_under_a_rubric_from_the_page(tmp_path):
    answers, truth = rubric_exam(6)
    page = Page(tmp_path, answers.append_column("score", [list(map(earned, truth.values()))]), truth)
    assert page.stored.progress["finished"]
    page.set(IDEAS | {CURRENT: 9})
    assert len(page.mark()) >= 5
