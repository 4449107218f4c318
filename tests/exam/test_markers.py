"""Several markers, and a whole question at once."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from asag.exam.page.actions import Actions
from asag.metrics import evaluate
from asag.metrics.markers import marker_agreement
from asag.report import render_report
from tests.exam.exams import made_up_exam, opened


class Desk:
    def __init__(self, folder, students, twice=0.0):
        answers, self.credits = made_up_exam(students)
        self.stored = opened(folder, answers, max_error=0.1)
        self.actions = Actions(self.stored, "", twice)

    def ask(self, action, marker, **fields):
        return self.actions(action, {"marker": marker, **fields})

    def mark(self, marker, most=999, points=lambda credit: 4 * credit):
        cards = []
        while len(cards) < most and (card := self.ask("open", marker)["card"]):
            credit = self.credits[self.stored.standings.answer(card["key"])["answer_id"]]
            fields = {name: card[name] for name in ("key", "seen", "second") if name in card}
            assert "saved" in self.ask("mark", marker, mark=points(credit), **fields)
            cards.append(card)
        return cards


def test_a_question_that_is_taken_is_asked_of_nobody_else(tmp_path):
    desk = Desk(tmp_path, 30)
    desk.ask("open", "Bo")
    desk.ask("take", "Ann", question="q1")
    assert {card["question_id"] for card in desk.mark("Bo")} == {"q2"}
    assert not desk.stored.progress["finished"]
    assert [card["question_id"] for card in desk.mark("Ann")][:10] == ["q1"] * 10
    assert desk.stored.progress["finished"]


def test_a_second_marker_is_asked_blind_moves_no_grade_and_is_compared(tmp_path):
    desk = Desk(tmp_path, 30, twice=1)
    first = desk.mark("Ann")
    assert not any(card.get("second") for card in first)
    before = desk.stored.marking.grades()["points"]
    second = desk.mark("Bo", points=lambda credit: 4 * (credit == 1))
    assert {card["key"] for card in second} == {card["key"] for card in first}
    assert not any(card["marks"] or card["comment"] or card["note"] for card in second)
    assert desk.stored.marking.grades()["points"] == before

    halves = sum(desk.credits[desk.stored.standings.answer(card["key"])["answer_id"]] == 0.5 for card in first)
    screen, tables = desk.ask("open", "Bo"), desk.stored.run.datasets()
    everyone, ann, bo = (metrics := evaluate(tables))["markers"].to_pylist()
    assert screen["counts"]["disputed"] == halves
    assert bo["strictness"] == -ann["strictness"] == pytest.approx(halves / 2 / len(first))
    assert f"Kappa is {everyone['kappa']:.2f}" in " ".join(screen["notes"])
    page = render_report(tables, metrics, {"title": "", "model": "", "trained": True})
    assert 'id="markers"' in page
    assert "What the class got wrong" in page


def pairs_of(first, second):
    return [
        {"first": "A", "second": "B", "first_credit": a / 2, "second_credit": b / 2}
        for a, b in zip(first, second, strict=True)
    ]


def test_kappa_is_the_usual_one_and_its_interval_holds():
    draws = np.random.default_rng(0)

    def marks(count):
        first = draws.integers(0, 3, count)
        return first, np.where(draws.random(count) < 0.8, first, draws.integers(0, 3, count))

    given = marks(50)
    assert marker_agreement(pairs_of(*given))[0]["kappa"] == pytest.approx(
        cohen_kappa_score(*given, weights="quadratic")
    )
    found = [marker_agreement(pairs_of(*marks(25)))[0] for _ in range(100)]
    assert sum(it["kappa_low"] <= 0.8 <= it["kappa_high"] for it in found) >= 90
    assert marker_agreement(pairs_of([0, 2] * 5, [0, 2] * 5))[0]["kappa_low"] < 0.7
    assert marker_agreement(pairs_of([0, 2] * 4, [0, 2] * 4)) == []


def test_accepted_groups_stand_as_they_were_shown_and_prove_nothing(tmp_path):
    desk = Desk(tmp_path, 60)
    desk.mark("Ann", 15)
    bound, screen = desk.stored.progress["bound"], desk.ask("overview", "Ann", question="q1")
    listed = [row for group in screen["groups"] for row in group["answers"]] + screen["apart"]
    assert sum(row["students"] for row in listed) == 60 - desk.stored.marking.coverage.marked @ (
        desk.stored.exam.questions == 0
    )
    assert any(piece["differs"] for row in listed for piece in row["pieces"])
    for group in screen["groups"]:
        seen = {row["key"]: row["seen"] for row in group["answers"]}
        desk.ask("accept", "Ann", seen=seen, mark=group["label"], credit=group["credit"])
        for now in map(desk.stored.standings.of, seen):
            assert (now.credit, now.graded_by, now.certain) == (group["credit"], "correction", False)
    assert desk.stored.progress["bound"] == bound
    assert desk.ask("overview", "Ann", question="q1")["groups"] == []
    desk.ask("undo", "Ann")
    assert not any(desk.stored.standings.of(key).mark for key in seen)
