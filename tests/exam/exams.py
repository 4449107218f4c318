"""A made-up exam on which the grader is no help, so that all that is known comes from the marks."""

import json
import random

import pyarrow as pa
import pyarrow.csv

from asag.exam.preparing import read_exam
from asag.exam.stored import StoredMarking
from asag.progress import Progress
from asag.runs.folder import RunFolder

FILLERS = ["well", "surely", "mostly", "today", "maybe", "indeed", "often", "simply", "clearly", "perhaps", "just"]
SAYINGS = {
    "q1": {"the circuit has a gap": 1.0, "the wire is cut": 0.5, "the battery is too heavy": 0.0},
    "q2": {"water evaporates into vapour": 1.0, "heat takes something away": 0.5, "someone drank from it": 0.0},
}
QUESTIONS = {"q1": "Why is the lamp dark?", "q2": "Why does the puddle shrink?"}


def indifferent(rows):
    return [0.5] * len(rows)


def made_up_exam(students=100, seed=0):
    """The answers, and the credit that each deserves."""
    draws, rows, credits = random.Random(seed), [], {}
    for student in range(students):
        for question, sayings in SAYINGS.items():
            saying, name = draws.choice(list(sayings)), f"{question}-{student}"
            credits[name] = sayings[saying]
            rows.append(
                {"answer_id": name, "student_id": f"s{student}", "question_id": question, "max_score": 4.0}
                | {"question": QUESTIONS[question], "reference": next(iter(sayings))}
                | {"answer": " ".join([*draws.sample(FILLERS, 3), saying])}
            )
    return pa.Table.from_pylist(rows), credits


def label_of(credit):
    return "correct" if credit == 1 else "incorrect"


def finish(marking, mark_of):
    asked = []
    while (answer_id := marking.next()) is not None:
        marking.mark(answer_id, mark_of(answer_id))
        asked.append(answer_id)
    return asked


def opened(folder, answers=None, **aim):
    """The marking in `folder/run`, as `asag mark` opens it."""
    run = RunFolder(folder / "run")
    if answers is not None:
        pyarrow.csv.write_csv(answers, folder / "answers.csv")
        read_exam(run, {"data.path": str(folder / "answers.csv"), "model": f"{__name__}:indifferent"}, False)
    return StoredMarking(run, aim, Progress())


IDEAS = {"The circuit has a gap": 2.0, "No current flows": 1.0, "The battery is too heavy": -1.0}
OTHERWISE = ["Lamps are made of glass", "It was like that yesterday", "My teacher showed us"]


def by_wording(rows):
    """Meets a reference that the answer holds word for word."""
    return [0.9 if row["references"][0].lower() in row["answer"].lower() else 0.1 for row in rows]


def rubric_exam(students=40, ideas=IDEAS, seed=0):
    """One question's answers with its rubric, and the criteria that each meets."""
    draws, rows, truth = random.Random(seed), [], {}
    for student in range(students):
        truth[f"a{student}"] = met = {idea: draws.random() < 0.5 for idea in IDEAS}
        said = [idea if met[idea] else other for idea, other in zip(IDEAS, OTHERWISE, strict=True)]
        rows.append(
            {"answer_id": f"a{student}", "student_id": f"s{student}", "question_id": "q1", "question": QUESTIONS["q1"]}
            | {"answer": f"{'. '.join(draws.sample(said, 3))}. Signed {student}.", "reference": "The circuit is open."}
            | {"criteria": json.dumps([{"text": text, "points": points} for text, points in ideas.items()])}
        )
    return pa.Table.from_pylist(rows), truth


def earned(met, ideas=IDEAS):
    return max(sum(points for idea, points in ideas.items() if met[idea]), 0)
