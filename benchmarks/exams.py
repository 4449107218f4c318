"""Public answers as exams to mark, and a cache of what a model makes of them."""

import csv
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean

import pyarrow.compute as pc

from asag.data import read_answers
from asag.exam.learning.impressions import Impressions, StoredImpressions, impressions_of
from asag.grader.interface import ScoringGrader
from asag.scale import least_passing_credit
from asag.tables import CORRECT, INCORRECT, TRAIN, Row
from benchmarks.bench import as_table

WHOLE_UD = "SEB UD, whole"
_PASS_MARK = 0.8
_ROWS_AT_ONCE = 256


def unseen_exams(data: Path) -> dict[str, list[Row]]:
    """Five exams, and then all of the one from which the second is taken."""
    domains = semeval(data, "scientsbank", "unseen-domains")
    saf = read_answers(data / "SAF2_0.zip").filter(pc.field("split") == "unseen-questions").to_pylist()
    return {
        "SEB UQ": semeval(data, "scientsbank", "unseen-questions"),
        "SEB UD": every_third_question(domains),
        "Beetle UQ": semeval(data, "beetle", "unseen-questions"),
        "Mohler": every_third_question(mohler(data)),
        "SAF UQ": saf,
        WHOLE_UD: domains,
    }


def semeval(data: Path, corpus: str, split: str = TRAIN) -> list[Row]:
    wanted = (pc.field("corpus") == corpus) & (pc.field("split") == split)
    return read_answers(data / "semeval-3way.zip").filter(wanted).to_pylist()


def mohler(data: Path) -> list[Row]:
    """The score is the mean of the two people's, and the maximum is the question's highest."""
    questions = {row["id"]: row for row in _tsv(data / "mohler" / "questions.tsv")}
    answers, highest = _tsv(data / "mohler" / "answers.tsv"), defaultdict[str, float](float)
    for row in answers:
        highest[row["id"]] = max(highest[row["id"]], float(row["score_avg"]))
    rows = []
    for number, row in enumerate(answers):
        question, score, maximum = questions[row["id"]], float(row["score_avg"]), highest[row["id"]]
        rows.append(
            {"answer_id": str(number), "question_id": row["id"], "question": question["question"]}
            | {"references": [question["solution"]], "answer": row["answer"]}
            | _graded(score, maximum)
        )
    return as_table(rows).to_pylist()


def os_course(data: Path) -> list[Row]:
    """Long answers on operating systems. The score is the mean of the markers'."""
    rows = []
    for file in (data / "os-course" / f"q{number}.json" for number in range(1, 7)):
        for student, answers in json.loads(file.read_bytes()).items():
            for number, it in answers.items():
                score = fmean(points for name, points in it.items() if name.startswith("score_"))
                rows.append(
                    {"answer_id": f"{number}-{student}", "question_id": number, "question": " ".join(it["question"])}
                    | {"references": [it["sample_answer"]], "answer": it["answer"]}
                    | _graded(score, it["full_points"])
                )
    return as_table(rows).to_pylist()


def _graded(score: float, maximum: float) -> Row:
    passes = score / maximum >= least_passing_credit(_PASS_MARK)
    return {"label": CORRECT if passes else INCORRECT, "score": score, "max_score": maximum}


def every_third_question(rows: Sequence[Row]) -> list[Row]:
    chosen = set(sorted({row["question_id"] for row in rows})[::3])
    return [row for row in rows if row["question_id"] in chosen]


def read_through(stored: StoredImpressions, load: Callable[[], ScoringGrader], rows: Sequence[Row]) -> Impressions:
    """The grader is loaded only for rows that are not stored yet."""
    lacking = stored.lacking(rows)
    for start in range(0, len(lacking), _ROWS_AT_ONCE):
        stored.add(part := lacking[start : start + _ROWS_AT_ONCE], impressions_of(load(), part))
    stored.save()
    return stored.read(rows)


def _tsv(file: Path) -> list[Row]:
    with file.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))
