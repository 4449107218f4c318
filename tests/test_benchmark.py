"""The benchmark's own logic. Its timings are not tested."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

import asag
from asag.attribution.subject import Subject
from benchmarks import marked, planted, robustness
from benchmarks.bench import STOCK, STOCK_ONEDNN, Bench
from benchmarks.command import app
from benchmarks.explainers import exact_shapley
from benchmarks.race import Result, speed
from tests.tiny_models import answers_of

DATA = Path(__file__).parents[2] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public corpora are not in ../shared/data")


def test_exact_shapley_splits_a_joint_effect_evenly(tiny_model):
    grader = asag.load_grader(tiny_model("bert"))
    the, sun, water = map(grader.tokenizer.get_vocab().get, ["the", "sun", "water"])
    grader.log_odds = lambda inputs: np.array([6 * (sun in ids and water in ids) + (the in ids) for ids, _ in inputs])
    (encoded,) = grader.encoder.encode(answers_of("the sun water", reference="it").to_pylist())
    assert exact_shapley(grader, Subject("the sun water", encoded, 7.0, passes=True)) == pytest.approx([1, 3, 3])


def test_a_deletion_removes_what_the_answer_says_of_one_clause():
    row = {"answer": "Light makes sugar. Roots take water.", "references": ["Roots absorb water. Leaves catch light."]}
    cases = [(case["clause"], case["shortened"]) for case in planted._deletions(row)]
    assert cases == [(0, "Light makes sugar."), (1, "Roots take water.")]


@needs_data
def test_the_marks_cover_the_words_and_sentences_that_the_files_name():
    words, passages = marked.word_marks(DATA), marked.multirc(DATA)
    first, passage = words.slice(0, 1).to_pylist()[0], passages.slice(0, 1).to_pylist()[0]
    assert len(words) == 239
    cut = [first["answer"][mark["start"] : mark["end"]] for mark in first["human_rationales"]]
    assert cut == [first["answer"].split()[index] for index in (3, 6, 7, 8)]
    cut = [passage["answer"][mark["start"] : mark["end"]] for mark in passage["human_rationales"]]
    assert cut == [passage["answer"].splitlines()[index] for index in (11, 8)]


@needs_data
def test_ours_and_the_stock_tools_agree_on_a_tiny_model(tiny_model, tmp_path):
    model = tiny_model("bert", max_tokens=512)
    arguments = ["ig", "grading", "sweep", "--model", model, "--data", DATA, "--out", tmp_path, "--scale", "0.03"]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    ig, grading, sweep = (json.loads((tmp_path / f"{part}.json").read_text())["figures"] for part in arguments[:3])
    exact = [row for row in ig + grading + sweep if "float32" in row["tool"]]
    assert max(row["median_error"] for row in exact if "median_error" in row) < 0.03
    assert {row["grades_that_differ"] for row in exact if "grades_that_differ" in row} == {0}


@needs_data
def test_a_grader_beside_itself_differs_in_nothing_and_meets_every_unseen_cheat(tiny_model, tmp_path, monkeypatch):
    exams = {"SEB UQ": robustness.semeval(DATA, "scientsbank", "unseen-questions")}
    monkeypatch.setattr(robustness, "unseen_exams", lambda _: exams)
    model = str(tiny_model("bert", max_tokens=512))
    figures = {it["measure"]: it for it in robustness.robustness(Bench(model, model, DATA, tmp_path, 0.03, model))}
    assert {it["difference"] for it in figures.values()} <= {0, None}
    assert figures["accepted: unseen near misses"]["model_items"] == 150
    assert figures["macro-F1: SEB UA and UQ"]["plain_items"] == 1273


def test_a_speed_up_compares_only_the_turns_that_both_took():
    results = {STOCK: Result(seconds=[8]), STOCK_ONEDNN: Result(seconds=[4, 8]), "ours": Result(seconds=[1, 3])}
    figures = speed(results, "ours", SimpleNamespace(ours={}), items=2)
    assert (figures["speed_up"], figures["speed_up_over_onednn"], figures["seconds_each"]) == (8, 3, 2)
