"""Marking by rubric. No public data labels each criterion, so answers to three questions are joined into one."""

import csv
import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Any

from sklearn.metrics import f1_score

from asag.draws import digest, random_for
from asag.exam.gradebook.feedback import Feedback
from asag.exam.gradebook.words import Words
from asag.exam.loop import Marking
from asag.exam.settings import Aim
from asag.tables import CORRECT, Row
from benchmarks.bench import Bench, Figures
from benchmarks.default_grader import new_to
from benchmarks.exams import semeval, unseen_exams
from benchmarks.marking import Person, mean_figures, simulate, unmarked_exam

_PARTS, _JOINED_ANSWERS, _STUDENTS, _REPEATS = 3, 20, 40, 4
_SHARES_MARKED, _SAMPLE_OF_EACH = (0.1, 0.25, 0.5), 30


def joined(rows: Sequence[Row], each: int) -> list[Row]:
    """Neighbouring questions are on one topic, which makes the parts hard to tell apart. Their order is random.

    `truth` has each criterion's label, and `parts` where its own answer stands.
    """
    by_reference = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row["question_id"], digest(row["answer_id"]))):
        by_reference[row["references"][0]].append(row)
    questions, answers = list(by_reference.values()), list[Row]()
    for start in range(0, len(questions) - _PARTS + 1, _PARTS):
        for three in list(zip(*questions[start : start + _PARTS], strict=False))[:each]:
            written = random_for(three[0]["answer_id"]).sample(three, _PARTS)
            texts = [it["answer"].strip().rstrip(".") + "." for it in written]
            ends = [0, *accumulate(len(text) + 1 for text in texts)]
            truth = {it["references"][0]: it["label"] == CORRECT for it in three}
            answers.append(
                {"answer_id": three[0]["answer_id"], "question_id": three[0]["question_id"], "answer": " ".join(texts)}
                | {"question": "\n".join(it["question"] for it in three), "references": ["\n".join(truth)]}
                | {"criteria": [{"text": text, "points": 1.0} for text in truth], "max_score": float(_PARTS)}
                | {"truth": truth, "score": sum(truth.values())}
                | {"parts": {it["references"][0]: ends[at : at + 2] for at, it in enumerate(written)}}
            )
    return answers


def criteria(bench: Bench) -> Figures:
    """With no marks. Evidence is right if it lies wholly inside the criterion's own part."""
    answers = {row["answer_id"]: row for row in _joined_domains(bench)}
    found = _marking(bench, "SEB", list(answers.values())).criterion_grades().to_pylist()
    truth = [answers[it["answer_id"]]["truth"][it["criterion"]] for it in found]
    met = [(it["evidence"], answers[it["answer_id"]]["parts"][it["criterion"]]) for it in found if it["met"]]
    return [
        {"answers": len(answers), "items": len(found), "met": len(met)}
        | {"macro_f1": f1_score(truth, [it["met"] for it in found], average="macro")}
        | {"evidence_right": fmean(start <= span["start"] and span["end"] <= end for span, (start, end) in met)}
    ]


class _ByRubric(Person):
    def __init__(self, rows: Sequence[Row]) -> None:
        super().__init__(rows, points=True)
        self._truth = {row["answer_id"]: row["truth"] for row in rows}

    def mark(self, answer: Row) -> dict[str, bool]:
        return dict(self._truth[answer["answer_id"]])


def rubric_marking(bench: Bench) -> Figures:
    """The joined answers until the proof is done, by a person who gives verdicts and by one who gives totals."""
    rows, read = _joined_domains(bench), new_to(bench, "SEB")
    return [
        {"marks": name} | mean_figures([simulate(unmarked_exam(rows), read, person, Aim(seed=it))[1] for it in seeds])
        for name, person in {"criteria": _ByRubric(rows), "totals": Person(rows, points=True)}.items()
        for seeds in [range(bench.size(_REPEATS))]
    ]


def rubric_totals(bench: Bench) -> Figures:
    """SAF by a person who gives only totals. The error is the mean gap in credit over all the answers."""
    figures = []
    for name, rows in {"with rubrics": _saf(bench), "without": [it | {"criteria": None} for it in _saf(bench)]}.items():
        marking, person, errors = _marking(bench, "SAF", rows), Person(rows, points=True), {}
        for share in _SHARES_MARKED:
            _mark_until(marking, person, share)
            grades = marking.grades().to_pylist()
            errors[f"error_at_{share:.0%}"] = fmean(
                abs(it["points"] / it["max_points"] - person.credits[it["answer_id"]]) for it in grades
            )
        figures.append({"rubrics": name, "answers": len(rows)} | errors)
    return figures


def feedback_sample(bench: Bench) -> Figures:
    """Writes feedback-sample.json, for someone to judge. Every answer has the corpus's points, given as a total."""
    sample: list[dict[str, Any]] = []
    for course, rows in {"Mohler": unseen_exams(bench.data)["Mohler"], "SAF": _saf(bench)}.items():
        sample += feedback_on(_marking(bench, course, rows), rows, bench.size(_SAMPLE_OF_EACH))
    (bench.out / "feedback-sample.json").write_text(json.dumps(sample, indent=2, ensure_ascii=False))
    return [{"answers": len(sample), "with_feedback": sum(bool(it["feedback"]) for it in sample)}]


def feedback_on(marking: Marking, rows: Sequence[Row], count: int) -> list[Row]:
    for row in rows:
        marking.mark(row["answer_id"], max(row["score"], 0))
    graded: list[Row] = [
        row | {"points": row["score"], "max_points": row["max_score"], "comment": None} for row in rows
    ]
    by_answer = defaultdict(list)
    for row in marking.criterion_grades().to_pylist():
        by_answer[row["answer_id"]].append(row)
    feedback = Feedback(graded, by_answer, Words())
    lost = sorted(
        (it for it in graded if it["points"] < it["max_points"]), key=lambda it: digest("to judge", it["answer_id"])
    )
    names = ("question", "references", "answer", "points", "max_points")
    return [{name: row[name] for name in names} | {"feedback": feedback.text(row)} for row in lost[:count]]


def _joined_domains(bench: Bench) -> list[Row]:
    return joined(semeval(bench.data, "scientsbank", "unseen-domains"), bench.size(_JOINED_ANSWERS))


def _marking(bench: Bench, course: str, rows: Sequence[Row]) -> Marking:
    return Marking(unmarked_exam(rows), new_to(bench, course), Aim())


def _mark_until(marking: Marking, person: Person, share: float) -> None:
    while marking.coverage.read.sum() < share * len(marking.exam.answers) and (answer_id := marking.next()):
        marking.mark(answer_id, person.mark(marking.exam.answers[answer_id]))


def _saf(bench: Bench) -> list[Row]:
    by_question, folder = defaultdict(list), bench.data / "saf-key-elements"
    for row in sorted(unseen_exams(bench.data)["SAF UQ"], key=lambda row: digest("class", row["answer_id"])):
        by_question[row["question_id"]].append(row | {"criteria": key_elements(folder, row["question_id"])})
    return [row for rows in by_question.values() for row in rows[: bench.size(_STUDENTS)]]


def key_elements(folder: Path, question: str) -> list[Row]:
    with (folder / f"{question}.csv").open(newline="", encoding="utf-8") as stream:
        found = {" ".join(it["key_element"].split()): float(it["points"]) for it in csv.DictReader(stream)}
    return [{"text": text, "points": points} for text, points in found.items()]
