"""Fits the head that turns the light marking model's states into a first guess."""

import json
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

import asag
from asag.draws import digest
from asag.exam.learning.criteria import Reader
from asag.exam.learning.impressions import StoredImpressions
from asag.exam.settings import LIGHT_MODEL, LIGHT_SETTINGS
from asag.runs.folder import RunFolder
from asag.tables import CORRECT, INCORRECT, Row
from benchmarks.bench import Bench, Figures, as_table
from benchmarks.exams import read_through, semeval

CHEATS = ["shuffled-reference", "reference-keywords", "append-reference-keywords"]
_CHEATING_ANSWERS = 200
STRENGTHS = (0.0003, 0.001, 0.003)
_CREDIT = "Fitted on the training answers of SemEval-2013 Task 7 (Dzikovska et al. 2013, CC BY-SA 3.0)."


def fit_head(bench: Bench) -> Figures:
    """Writes head.json into the benchmark's folder. The package's copy is asag/exam/learning/head.json."""
    real = semeval(bench.data, "scientsbank") + semeval(bench.data, "beetle")
    rows = real + cheats(real, CHEATS, _CHEATING_ANSWERS)
    found = light_reader(bench.out)(rows)
    passes, questions = np.array([row["label"] == CORRECT for row in rows]), [row["question_id"] for row in rows]
    areas = {}
    for strength in STRENGTHS:
        held_out = np.zeros(len(rows))
        for fitted, others in GroupKFold(4).split(rows, groups=questions):
            weights, bias = fit(found.states[fitted], passes[fitted], strength)
            held_out[others] = found.states[others] @ weights + bias
        areas[strength] = roc_auc_score(passes[: len(real)], held_out[: len(real)])
    weights, bias = fit(found.states, passes, max(areas, key=areas.__getitem__))
    head = {"credit": _CREDIT, "space": found.space, "bias": round(bias, 3), "weights": weights.round(3).tolist()}
    (bench.out / "head.json").write_text(json.dumps(head, separators=(",", ":")) + "\n")
    return [{"c": strength, "auc_on_held_out_questions": area} for strength, area in areas.items()]


@cache
def light_reader(out: Path) -> Reader:
    stored = StoredImpressions(RunFolder(out / "cache-light"), LIGHT_MODEL)
    return partial(read_through, stored, cache(partial(asag.load_grader, LIGHT_MODEL, **LIGHT_SETTINGS)))


def fit(
    states: np.ndarray,
    passes: np.ndarray,
    strength: float,
    counts: np.ndarray | None = None,
    scales: np.ndarray | float = 1.0,
) -> tuple[np.ndarray, float]:
    """Each state is first brought to the spread that `scales` gives it."""
    scaler = StandardScaler().fit(states)
    mean, deviation = scaler.mean_, scaler.scale_ / scales
    model = LogisticRegression(C=strength, max_iter=500).fit((states - mean) / deviation, passes, sample_weight=counts)
    weights = model.coef_[0] / deviation
    return weights, float(model.intercept_[0] - weights @ mean)


def cheats(answers: Sequence[Row], attacks: list[str], count: int) -> list[Row]:
    """Each attack on `count` of the wrong answers, as answers with the attack's name under `group`."""
    wrong = sorted((row for row in answers if row["label"] == INCORRECT), key=lambda row: digest(row["answer_id"]))
    originals = {row["answer_id"]: row for row in wrong[:count]}
    indifferent = asag.load_grader(lambda rows: [0.5] * len(rows))
    items = asag.attack(indifferent, as_table(list(originals.values())), attacks=attacks, peers=as_table(list(answers)))
    return [
        originals[item["answer_id"]] | {"answer_id": item["item_id"], "answer": item["text"], "group": item["attack"]}
        for item in items.to_pylist()
        if item["changed"] and item["answer_id"]
    ]
