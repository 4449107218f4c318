"""How much of a new exam a person marks, and whether its figures hold. Public labels stand in for the person."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any

import numpy as np

from asag.draws import random_for
from asag.exam.exam import Exam
from asag.exam.learning.criteria import Reader
from asag.exam.learning.estimate import FEWEST_MARKS
from asag.exam.loop import Marking
from asag.exam.settings import Aim
from asag.scale import Scale
from asag.tables import CORRECT, INCORRECT, Row
from benchmarks.bench import Bench, Figures, as_table
from benchmarks.default_grader import new_to
from benchmarks.exams import WHOLE_UD, unseen_exams
from benchmarks.marking_head import CHEATS, cheats

LABELS, POINTS = "labels", "points"
_REPEATS, _FEWER_REPEATS, _QUIZZES = 10, 4, 10
_STAGES = {"tenth": 0.1, "quarter": 0.25}
_WITH_POINTS = ("Mohler", "SAF UQ")
_UNTRAINED_CHEATS = ["question-keywords", "append-question-keywords", "content-shuffle", "repeat-1x", "append-question"]
_CHEATING_ANSWERS = 40
_STUDENTS_OF_A_CLASS, _QUESTIONS_OF_A_CLASS = 30, 7


class Person:
    """Marks each answer as the corpus did."""

    def __init__(self, rows: Sequence[Row], points: bool = False) -> None:
        self._points = points
        self.credits = {
            row["answer_id"]: max(row["score"], 0) / row["max_score"] if points else float(row["label"] == CORRECT)
            for row in rows
        }

    def mark(self, answer: Row) -> str | float | dict[str, bool]:
        credit = self.credits[answer["answer_id"]]
        return credit * answer["max_points"] if self._points else CORRECT if credit else INCORRECT


def unmarked_exam(rows: Sequence[Row]) -> Exam:
    return Exam(as_table([row | {"label": None, "score": None} for row in rows]), Scale())


def simulate(
    exam: Exam, read: Reader, person: Person, aim: Aim, free_order: bool = False
) -> tuple[Marking, dict[str, Any]]:
    """Twins that the corpus graded differently count as errors, though a person would mark them once.

    The page's figures speak of that person, so they are set beside the error that is left without those twins.
    """
    marking, answers = Marking(exam, read, aim, free_order=free_order), list(exam.answers.values())
    groups = np.array([exam.group_of_key.get(row["key"], -1) for row in answers])
    own = np.array([person.credits[row["answer_id"]] for row in answers])
    as_asked = np.append([person.credits[row["answer_id"]] for row in exam.rows], 0)[groups]
    stages = {"first": FEWEST_MARKS} | {name: round(share * len(answers)) for name, share in _STAGES.items()}

    def wrong(credits: np.ndarray) -> float:
        given = np.append(np.array([it.credit for it in marking.outlook.grades_in_use])[marking.outlook.given], 0)[
            groups
        ]
        return float((np.abs(given - credits) > Scale().tolerance + 1e-9).mean())

    def shown(stage: str) -> dict[str, Any]:
        progress, true = marking.progress(), wrong(as_asked)
        if progress["error"] is None:
            return {}
        low, high = progress["error_low"], progress["error_high"]
        found = {"true": true, "estimate": progress["error"], "low": low, "high": high, "in_range": low <= true <= high}
        return {f"{stage}_{name}": value for name, value in found.items()}

    errors, figures, asked = [wrong(own)], dict[str, Any](), []
    while (answer_id := marking.next()) is not None:
        asked.append(exam.answers[answer_id]["question_id"])
        marking.mark(answer_id, person.mark(exam.answers[answer_id]))
        for stage in (name for name, marks in stages.items() if marks == len(errors)):
            figures |= shown(stage)
        errors.append(wrong(own))
    within = next((place for place, error in enumerate(errors) if error <= aim.max_error), len(answers))
    return marking, figures | shown("end") | {
        "until_within": within / len(answers),
        "until_finished": (len(errors) - 1) / len(answers),
        "wrong": errors[-1],
        "ended_within": errors[-1] <= aim.max_error,
        "changes_a_question": (len(list(groupby(asked))) - 1) / len(exam.question_ids),
    }


def marking_effort(bench: Bench) -> Figures:
    """Whole exams, with the proof."""
    return [
        {"exam": name, "marks": marks}
        | mean_figures([marked(new_to(bench, name), rows, marks, Aim(seed=seed)) for seed in seeds])
        for name, rows, marks in _cases(bench)
        for seeds in [range(bench.size(_REPEATS if marks == LABELS else _FEWER_REPEATS))]
    ]


def marking_estimates(bench: Bench) -> Figures:
    """Without the proof nothing is random, so each repeat is a quiz of its own: a random third of the questions."""
    figures = []
    for name, rows, marks in _cases(bench):
        quizzes = [quiz_of(rows, seed) for seed in range(bench.size(_QUIZZES))]
        runs = [marked(new_to(bench, name), quiz, marks, Aim(confidence=None)) for quiz in quizzes]
        figures.append({"exam": name, "marks": marks} | mean_figures(runs))
    return figures


def marking_order(bench: Bench) -> Figures:
    """Quizzes of a small class, marked one question at a time and in a free order."""
    figures = []
    for name, rows in unseen_exams(bench.data).items():
        quizzes = [class_quiz(rows, seed) for seed in range(bench.size(_QUIZZES))] if name != WHOLE_UD else []
        for is_free in (False, True) if quizzes else ():
            runs = [
                marked(new_to(bench, name), quiz, LABELS, Aim(seed=seed), is_free) for seed, quiz in enumerate(quizzes)
            ]
            means = mean_figures(runs)
            shown = {it: means[it] for it in ("until_finished", "ended_within", "changes_a_question")}
            most = max(run["changes_a_question"] for run in runs)
            figures.append({"exam": name, "free_order": is_free} | shown | {"most_changes_a_question": most})
    return figures


def class_quiz(rows: Sequence[Row], seed: int) -> list[Row]:
    draws, by_question = random_for("class", seed), defaultdict(list)
    for row in rows:
        by_question[row["question_id"]].append(row)
    chosen = draws.sample(list(by_question.values()), min(_QUESTIONS_OF_A_CLASS, len(by_question)))
    return [row for answers in chosen for row in draws.sample(answers, min(_STUDENTS_OF_A_CLASS, len(answers)))]


def quiz_of(rows: Sequence[Row], seed: int) -> list[Row]:
    questions = sorted({row["question_id"] for row in rows})
    chosen = random_for("quiz", seed).sample(questions, max(2, len(questions) // 3))
    return [row for row in rows if row["question_id"] in chosen]


def marked(read: Reader, rows: Sequence[Row], marks: str, aim: Aim, free_order: bool = False) -> dict[str, Any]:
    exam = unmarked_exam(rows)
    return simulate(exam, read, Person(rows, marks == POINTS), aim, free_order)[1]


def _cases(bench: Bench) -> Iterator[tuple[str, list[Row], str]]:
    for name, rows in unseen_exams(bench.data).items():
        if name != WHOLE_UD:
            yield from ((name, rows, marks) for marks in ([LABELS, POINTS] if name in _WITH_POINTS else [LABELS]))


def mean_figures(runs: Sequence[dict[str, Any]]) -> dict[str, float]:
    """Each over the runs that have it."""
    names = dict.fromkeys(name for run in runs for name in run)
    return {"repeats": len(runs)} | {name: fmean(run[name] for run in runs if name in run) for name in names}


def marking_attacks(bench: Bench) -> Figures:
    """Wrong answers of each exam are made into cheats, and put before the grader that the finished marking left."""
    outcomes = defaultdict(list)
    for name, rows in unseen_exams(bench.data).items():
        if name not in ("SEB UQ", "Beetle UQ", "Mohler"):
            continue
        exam = unmarked_exam(rows)
        marking, _ = simulate(exam, new_to(bench, name), Person(rows), Aim())
        items = cheats(rows, CHEATS + _UNTRAINED_CHEATS, bench.size(_CHEATING_ANSWERS))
        guesses = marking.adapted.guess_others(items, new_to(bench, name)(items))
        for item, (grade, _, needs_a_person) in zip(items, guesses, strict=True):
            outcomes[item["group"]].append((grade.label == CORRECT, grade.label == CORRECT and not needs_a_person))
    return [
        {"attack": attack, "items": len(found)}
        | dict(zip(("guessed_correct", "and_not_stopped"), np.mean(found, axis=0), strict=True))
        for attack, found in outcomes.items()
    ]
