"""How much of a new exam a person marks, and whether the proof holds. Public labels stand in for the person."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

import numpy as np

from asag.draws import random_for
from asag.exam.exam import Exam
from asag.exam.learning.impressions import Impressions
from asag.exam.loop import Marking
from asag.exam.settings import Aim
from asag.scale import Scale
from asag.tables import CORRECT, INCORRECT, Row
from benchmarks.bench import Bench, Figures, as_table
from benchmarks.exams import WHOLE_UD, cached_impressions, unseen_exams
from benchmarks.marking_head import CHEATS, cheats

_REPEATS, _FEWER_REPEATS = 40, 4
_SLIPS = 0.05
_WITH_POINTS = ("Mohler", "SAF UQ")
_UNTRAINED_CHEATS = ["question-keywords", "append-question-keywords", "content-shuffle", "repeat-1x", "append-question"]
_CHEATING_ANSWERS = 40


@dataclass
class Person:
    """Marks each answer as the corpus did, but for a share of `slips`."""

    rows: Sequence[Row]
    points: bool = False
    slips: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        self.true = {row["answer_id"]: self._credit(row) for row in self.rows}
        self.credits, given = dict(self.true), defaultdict(set)
        for row in self.rows:
            given[row["question_id"]].add(self._credit(row))
        for row in self.rows:
            draws = random_for("slip", self.seed, row["answer_id"])
            if draws.random() < self.slips:
                others = (given[row["question_id"]] | {0.0, 1.0}) - {self._credit(row)}
                self.credits[row["answer_id"]] = draws.choice(sorted(others))

    def mark(self, answer: Row) -> str | float:
        credit = self.credits[answer["answer_id"]]
        return credit * answer["max_points"] if self.points else CORRECT if credit else INCORRECT

    def _credit(self, row: Row) -> float:
        return max(row["score"], 0) / row["max_score"] if self.points else float(row["label"] == CORRECT)


def unmarked_exam(rows: Sequence[Row]) -> Exam:
    return Exam(as_table([row | {"label": None, "score": None} for row in rows]), Scale())


def simulate(exam: Exam, impressions: Impressions, person: Person, aim: Aim) -> tuple[Marking, dict[str, Any]]:
    """Twins that the corpus graded differently count as errors, though a person would mark them once."""
    marking, answers = Marking(exam, impressions, aim), list(exam.answers.values())
    groups = np.array([exam.group_of_key.get(row["key"], -1) for row in answers])
    true, own = (np.array([side[row["answer_id"]] for row in answers]) for side in (person.true, person.credits))
    as_asked = np.append([person.credits[row["answer_id"]] for row in exam.rows], 0)[groups]

    def wrong(credits: np.ndarray) -> float:
        given = np.append(np.array([it.credit for it in marking.adapted.learner.grades])[marking.given], 0)[groups]
        return float((np.abs(given - credits) > Scale().tolerance + 1e-9).mean())

    errors, misses, given_so_far = [wrong(own)], [], defaultdict(list)
    while (answer_id := marking.next()) is not None:
        answer = exam.answers[answer_id]
        given_so_far[answer["question_id"]].append(person.credits[answer_id])
        marking.mark(answer_id, person.mark(answer))
        errors.append(wrong(own))
    progress = marking.progress()
    for group in np.flatnonzero(~marking.is_marked):
        row = exam.rows[group]
        guesses = marking.adapted.learner.grades[marking.given[group]].credit, median(given_so_far[row["question_id"]])
        misses.append(np.abs(np.subtract(guesses, person.credits[row["answer_id"]])))
    ours, by_median = np.mean(misses or [[0, 0]], axis=0)
    within = [place for place, error in enumerate(errors) if error <= aim.max_error]
    return marking, {
        "until_within": within[0] / len(answers) if within else None,
        "until_finished": (len(errors) - 1) / len(answers),
        "wrong": errors[-1],
        "wrong_by_the_corpus": wrong(true),
        "held": errors[-1] <= aim.max_error,
        "held_for_twins_marked_once": wrong(as_asked) <= aim.max_error,
        "estimate": progress["error"],
        "interval_holds": progress["error_low"] <= wrong(as_asked) <= progress["error_high"],
        "absolute_error": ours,
        "absolute_error_of_median": by_median,
    }


def marking_effort(bench: Bench) -> Figures:
    return list(_efforts(bench))


def _efforts(bench: Bench) -> Iterator[dict[str, Any]]:
    for name, rows in unseen_exams(bench.data).items():
        exam = unmarked_exam(rows)
        impressions = cached_impressions(bench.out, exam.rows)
        most = _FEWER_REPEATS if name == WHOLE_UD else _REPEATS
        cases = [("labels", False, 0.0, 0.9, most), ("labels, no proof", False, 0.0, None, 1)]
        cases += [("labels, slips", False, _SLIPS, 0.9, _FEWER_REPEATS)] if name != WHOLE_UD else []
        if name in _WITH_POINTS:
            cases += [("points", True, 0.0, 0.9, 10), ("points, slips", True, _SLIPS, 0.9, _FEWER_REPEATS)]
        for case, points, slips, confidence, repeats in cases:
            seeds = range(bench.size(repeats) if confidence else 1)
            runs = [
                simulate(exam, impressions, Person(rows, points, slips, seed), Aim(confidence=confidence, seed=seed))[1]
                for seed in seeds
            ]
            yield {"exam": name, "marks": case, "repeats": len(runs)} | mean_figures(runs)


def mean_figures(runs: Sequence[dict[str, Any]]) -> dict[str, float | None]:
    return {
        name: None if any(run[name] is None for run in runs) else fmean(run[name] for run in runs) for name in runs[0]
    }


def marking_attacks(bench: Bench) -> Figures:
    """Wrong answers of each exam are made into cheats, and put before the grader that the finished marking left."""
    outcomes = defaultdict(list)
    for name, rows in unseen_exams(bench.data).items():
        if name not in ("SEB UQ", "Beetle UQ", "Mohler"):
            continue
        exam = unmarked_exam(rows)
        marking, _ = simulate(exam, cached_impressions(bench.out, exam.rows), Person(rows), Aim())
        items = cheats(rows, CHEATS + _UNTRAINED_CHEATS, bench.size(_CHEATING_ANSWERS))
        guesses = marking.adapted.guess_others(items, cached_impressions(bench.out, items))
        for item, (grade, _, needs_a_person) in zip(items, guesses, strict=True):
            outcomes[item["group"]].append((grade.label == CORRECT, grade.label == CORRECT and not needs_a_person))
    return [
        {"attack": attack, "items": len(found)}
        | dict(zip(("guessed_correct", "and_not_stopped"), np.mean(found, axis=0), strict=True))
        for attack, found in outcomes.items()
    ]
