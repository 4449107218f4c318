"""Grading and attack sweeps, beside the transformers pipeline."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa

from asag.attacks import attack
from asag.grader.cross_encoder.model import CrossEncoder
from asag.review.grades import grade
from asag.tables import CORRECT
from asag.text import tagging
from benchmarks.bench import Bench, Figures
from benchmarks.profiling import time_shares
from benchmarks.race import Result, race, speed
from benchmarks.stock import Stock

# The nine attacks of the study's table.
_SWEEP = [
    "shuffle",
    "content-only",
    "content-shuffle",
    "no-adjectives",
    "no-adverbs",
    "no-nouns",
    "no-verbs",
    "repeat-1x",
    "repeat-2x",
]
_SWEEP_TURN = 32


def grading(bench: Bench) -> Figures:
    figures, profiles = [], []
    for length, answers, turn in (
        ("short", bench.sample(bench.short, 960), 240),
        ("long", bench.sample(bench.long, 128), 32),
    ):
        results = race(
            bench,
            answers,
            turn,
            lambda stock, part: stock.accepts(part.to_pylist()),
            lambda grader, part: _accepted(grade(grader, part)),
        )
        figures += _figures(bench, length, results)
        profiles += _profiles(bench, length, grade, answers.slice(0, turn))
    return figures + profiles


def attack_sweep(bench: Bench) -> Figures:
    """The pipeline is handed the finished items, while our time includes making them."""
    answers = bench.sample(bench.short, 128)
    items = attack(bench.default, pa.concat_tables([answers, bench.short.slice(0, 1)]), _SWEEP).to_pylist()
    texts = {(item["attack"], item["answer_id"]): item["text"] for item in items}

    def with_pipeline(stock: Stock, part: pa.Table) -> list[bool]:
        rows = part.to_pylist()
        changed = [row | {"answer": texts[name, row["answer_id"]]} for name in _SWEEP for row in rows]
        # The sweep needs the original grades too. And a blank is rejected, whichever tool grades.
        accepted = stock.accepts(rows + changed)[len(rows) :]
        return [verdict and bool(row["answer"].strip()) for verdict, row in zip(accepted, changed, strict=True)]

    def with_ours(grader: CrossEncoder, part: pa.Table) -> list[bool]:
        # Making the pipeline's items has already tagged these answers.
        tagging._word_classes.cache_clear()
        return _accepted(attack(grader, part, _SWEEP))

    results = race(bench, answers, _SWEEP_TURN, with_pipeline, with_ours)
    return _figures(bench, "short", results) + _profiles(bench, "short", with_ours, answers.slice(0, _SWEEP_TURN))


def _accepted(table: pa.Table) -> list[bool]:
    return [predicted == CORRECT for predicted in table["predicted"].to_pylist()]


def _figures(bench: Bench, length: str, results: dict[str, Result]) -> Figures:
    *_, whole_run = bench.stock
    stock = results[whole_run].outputs
    return [
        {"answers": length}
        | speed(results, name, bench, len(result.outputs))
        | {"grades_that_differ": sum(ours != theirs for ours, theirs in zip(result.outputs, stock, strict=False))}
        for name, result in results.items()
    ]


def _profiles(bench: Bench, length: str, work: Callable[[CrossEncoder, pa.Table], Any], answers: pa.Table) -> Figures:
    figures = []
    for name, grader in bench.ours.items():
        grader.forget()
        figures.append({"answers": length, "tool": name} | time_shares(partial(work, grader, answers), grader.device))
    return figures
