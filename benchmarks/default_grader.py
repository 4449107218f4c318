"""Fits the heads of the default graders, and measures each on courses that it was not fitted on."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from asag.data import read_answers
from asag.draws import digest, random_for
from asag.exam.learning.criteria import Reader
from asag.exam.learning.impressions import Impressions, StoredImpressions
from asag.exam.settings import LIGHT_MODEL
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.cross_encoder.source import CrossEncoderSource
from asag.grader.default import DEFAULT_ENGLISH, DEFAULT_MULTILINGUAL, HEADS, MULTILINGUAL_MODEL
from asag.grader.model_files import model_folder
from asag.grader.settings import GraderSettings
from asag.metrics.classification import macro_f1
from asag.metrics.resampling import figure_with_interval
from asag.runs.folder import RunFolder
from asag.scale import Scale
from asag.tables import CORRECT, INCORRECT, TRAIN, Row
from asag.text import TextSettings
from asag.text.language import ENGLISH
from asag.training.drills import Drills
from benchmarks.bench import LARGE_MODEL, Bench, Figures
from benchmarks.exams import WHOLE_UD, mohler, os_course, read_through, semeval, unseen_exams
from benchmarks.marking_head import STRENGTHS, cheats, fit, light_reader
from benchmarks.unseen_cheats import framed_lists, near_misses

PUBLIC_MODELS = {
    DEFAULT_ENGLISH: (LARGE_MODEL, "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7"),
    DEFAULT_MULTILINGUAL: (MULTILINGUAL_MODEL, "b5113eb38ab63efdd7f280f8c144ea8b13f978ce"),
}
_INPUTS = {"nearest_references": 2}
# The layer whose input the head reads, and whether a long reference is read in parts. Chosen on training answers.
_READINGS: dict[str, dict[str, Any]] = {
    DEFAULT_ENGLISH: {"layer": -1},
    DEFAULT_MULTILINGUAL: {"layer": 9, "in_parts": True},
}
_GERMAN = "German SAF"
# To fit on, and to test on. Long answers cost the most, so they are the fewest.
_SIZES = {
    "SEB": (700, 500),
    "Beetle": (500, 400),
    "Mohler": (600, 400),
    "SAF": (250, 200),
    "OS": (240, 0),
    _GERMAN: (450, 400),
}
# For each answer. The multilingual model is the weaker, and needs more.
_DRILLS = {DEFAULT_ENGLISH: 0.25, DEFAULT_MULTILINGUAL: 0.5}
_OFF_TOPIC = {DEFAULT_ENGLISH: 0.0, DEFAULT_MULTILINGUAL: 0.1}
# The model's own verdict tells more than any one state, so the fit holds its weight back less.
_SCALE_OF_THE_VERDICT = 10
_CHEATING_ANSWERS = 100
_CREDIT = (
    "Fitted on answers that people graded for SemEval-2013 Task 7 (Dzikovska et al. 2013, CC BY-SA 3.0), "
    "Mohler et al. 2011, and Short Answer Feedback (Filighera et al. 2022, MIT)."
)
_CREDITS = {
    DEFAULT_ENGLISH: f"{_CREDIT} Also on an operating-systems course, from github.com/wenjing1170/llm_grader.",
    DEFAULT_MULTILINGUAL: _CREDIT,
}


class Course(NamedTuple):
    """The `exam` has other questions than the `answers`, from which the `drills` are made."""

    answers: list[Row]
    drills: list[Row]
    exam: list[Row]


def default_grader(bench: Bench) -> Figures:
    """Writes each head into the benchmark's folder. The package's copies are in asag/grader/default."""
    english, multilingual = (_fitting(name, bench.data, bench.out, bench.scale) for name in PUBLIC_MODELS)
    for fitting in (english, multilingual):
        fitting.write()
    return [
        *(english.tested(name, left_out=name) for name, course in english.courses.items() if course.exam),
        *(multilingual.tested(_GERMAN, left_out) for left_out in (_GERMAN, None)),
        *(
            {"items": name, "count": len(rows), "accepted": 100 * fmean(english.log_odds(rows, left_out="SEB") > 0)}
            for name, rows in _cheats(bench)
        ),
    ]


def new_to(bench: Bench, exam: str) -> Reader:
    """The English default grader, with a head that saw nothing of this exam's course. That is its name's first word.

    If the benchmark is of the light marking model, it is that one, whose head has seen SemEval's training answers.
    """
    if bench.model == LIGHT_MODEL:
        return light_reader(bench.out)
    return partial(_fitting(DEFAULT_ENGLISH, bench.data, bench.out, bench.scale).impressions, left_out=exam.split()[0])


@cache
def _fitting(name: str, data: Path, out: Path, scale: float) -> "Fitting":
    bench = Bench(name, name, data, out, scale)
    return Fitting(bench, name, _courses(bench, name))


class Fitting:
    def __init__(self, bench: Bench, name: str, courses: dict[str, Course]) -> None:
        self._bench, self._name, self.courses = bench, name, courses
        self._head = cache(self._fitted_head)
        self._config = {"asag_mends_typos": name == DEFAULT_ENGLISH}
        reading = digest(PUBLIC_MODELS[name], _READINGS[name])
        self._stored = StoredImpressions(RunFolder(bench.out / f"cache-{HEADS[name].stem}"), reading)

    @cached_property
    def strength(self) -> float:
        """The one that does best on each English course's training answers while that course is left out."""

        def merit(strength: float) -> float:
            own = {name: it.answers for name, it in self.courses.items() if name != _GERMAN}
            return fmean(
                macro_f1(_confusions(it, self.log_odds(it, name, strength)).sum(0)) for name, it in own.items()
            )

        return max(STRENGTHS, key=merit)

    def log_odds(self, rows: Sequence[Row], left_out: str | None, strength: float | None = None) -> np.ndarray:
        weights, bias = self._head(left_out, strength or self.strength)
        return self._read(rows).states @ weights + bias

    def impressions(self, rows: Sequence[Row], left_out: str) -> Impressions:
        assert left_out in self.courses
        log_odds = self.log_odds(rows, left_out)
        return replace(self._read(rows), outputs=np.column_stack([log_odds, -log_odds / 2, log_odds / 2]))

    def tested(self, course: str, left_out: str | None) -> Row:
        exam = self.courses[course].exam
        counts, plain = (
            _confusions(exam, it) for it in (self.log_odds(exam, left_out), self._read(exam).outputs[:, 0])
        )
        return (
            {"grader": self._name, "exam": course, "left_out": left_out, "answers": len(exam)}
            | figure_with_interval("macro_f1", counts, lambda totals: 100 * macro_f1(totals))
            | {"of_the_nli_output": 100 * float(macro_f1(plain.sum(0)))}
        )

    def write(self) -> None:
        (model, revision), (weights, bias) = PUBLIC_MODELS[self._name], self._head(None, self.strength)
        head = {
            "inputs": _INPUTS,
            **_READINGS[self._name],
            "bias": round(bias, 5),
            "weights": weights.round(5).tolist(),
        }
        config = self._config | {"asag_head": head}
        fitted = {"credit": _CREDITS[self._name], "model": model, "revision": revision, "config": config}
        (self._bench.out / HEADS[self._name].name).write_text(json.dumps(fitted, separators=(",", ":")) + "\n")

    def _fitted_head(self, left_out: str | None, strength: float) -> tuple[np.ndarray, float]:
        """Right and wrong answers weigh the same in each course, so that the head learns no course's pass rate."""
        rows, counts = list[Row](), list[float]()
        for course in (it for name, it in self.courses.items() if name not in (left_out, _GERMAN)):
            passes = _passes(course.answers)
            rows += course.answers + course.drills
            counts += [*(0.5 / np.where(passes, passes.mean(), 1 - passes.mean())), *[1.0] * len(course.drills)]
        scales = np.ones((states := self._read(rows).states).shape[1])
        if _READINGS[self._name].get("in_parts"):
            scales[-2] = _SCALE_OF_THE_VERDICT
        weights, bias = fit(states, _passes(rows), strength, np.array(counts), scales)
        if _GERMAN in self.courses and left_out != _GERMAN:
            # A fit on its six questions would learn their topics. So it sets only the last weight, which is the
            # allowance for a long reference, to pass as many of its answers as people did.
            german = self.courses[_GERMAN].answers
            weights[-1] -= np.quantile(self._read(german).states @ weights + bias, 1 - _passes(german).mean())
        return weights, bias

    def _read(self, rows: Sequence[Row]) -> Impressions:
        return read_through(self._stored, lambda: self._public_model, rows)

    @cached_property
    def _public_model(self) -> CrossEncoder:
        settings = GraderSettings.checked(_INPUTS | {"precision": "float32"})
        grader = CrossEncoderSource(self._name, settings, model_folder(*PUBLIC_MODELS[self._name])).load(settings, None)
        reading, grader.encoder.mends_typos = _READINGS[self._name], self._config["asag_mends_typos"]
        grader.network.states_at, grader.encoder.in_parts = reading["layer"], reading.get("in_parts", False)
        return grader


def _courses(bench: Bench, grader: str) -> dict[str, Course]:
    data, exams = bench.data, unseen_exams(bench.data)
    tested = {row["question_id"] for row in exams["Mohler"]}
    saf = read_answers(data / "SAF2_0.zip")
    pools = {
        "SEB": (semeval(data, "scientsbank"), exams[WHOLE_UD]),
        "Beetle": (semeval(data, "beetle"), exams["Beetle UQ"]),
        "Mohler": ([row for row in mohler(data) if row["question_id"] not in tested], exams["Mohler"]),
        "SAF": (saf.filter(pc.field("split") == TRAIN).to_pylist(), exams["SAF UQ"]),
    }
    if grader == DEFAULT_MULTILINGUAL:
        german = read_answers(data / "saf-german").to_pylist()
        own, exam = ([row for row in german if row["split"] == it] for it in (TRAIN, "unseen-questions"))
        pools[_GERMAN] = own, exam
    else:
        # Its six questions are too few to keep some for a test.
        pools["OS"] = os_course(data), []
    courses = {}
    for name, pool in pools.items():
        answers, exam = (_sample(rows, bench.size(size)) for rows, size in zip(pool, _SIZES[name], strict=True))
        courses[name] = Course(answers, [] if name == _GERMAN else _drills(answers, name, grader), exam)
    return courses


def _sample(rows: Sequence[Row], size: int) -> list[Row]:
    graded = (row for row in rows if row["answer"].strip() and row["label"])
    return sorted(graded, key=lambda row: digest("default", row["answer_id"]))[:size]


def _drills(answers: list[Row], course: str, grader: str) -> list[Row]:
    """Those of robust training, and answers to other questions, each with the label that it should get."""
    made = Drills(answers, Scale(), TextSettings(language=ENGLISH)).made(random_for("default", course))
    others = random_for("off-topic", course).sample(answers, int(len(answers) * _OFF_TOPIC[grader]))
    return [
        it.row | {"label": {"all": CORRECT, "the same": it.row["label"]}.get(it.earns, INCORRECT)}
        for it in islice(made, int(len(answers) * _DRILLS[grader]))
    ] + [
        row | {"answer": other["answer"], "label": INCORRECT}
        for row, other in zip(answers, others, strict=False)
        if row["question_id"] != other["question_id"]
    ]


def _cheats(bench: Bench) -> Iterator[tuple[str, list[Row]]]:
    seen = [row for it in ("unseen-answers", "unseen-questions") for row in semeval(bench.data, "scientsbank", it)]
    count, written = bench.size(_CHEATING_ANSWERS), near_misses(seen)
    for attack in ("shuffled-reference", "reference-keywords"):
        yield attack, cheats(seen, [attack], count)
    yield "unseen frames", framed_lists(_sample([row for row in seen if row["label"] == INCORRECT], count))
    yield "unseen near misses", [row for row in written if row["label"] == INCORRECT]
    yield "right answers written beside those", [row for row in written if row["label"] == CORRECT]


def _passes(rows: Sequence[Row]) -> np.ndarray:
    return np.array([row["label"] == CORRECT for row in rows])


def _confusions(rows: Sequence[Row], log_odds: np.ndarray) -> np.ndarray:
    """Question, then label, then grade."""
    names, questions = np.unique([row["question_id"] for row in rows], return_inverse=True)
    counts = np.zeros((len(names), 2, 2))
    np.add.at(counts, (questions, _passes(rows).astype(int), (log_odds > 0).astype(int)), 1)
    return counts
