"""Grading and attack sweeps, beside the transformers pipeline."""

import pyarrow as pa

from asag.attacks import attack
from asag.grader.cross_encoder.model import CrossEncoder
from asag.review.grades import grade
from asag.tables import CORRECT
from asag.text import tagging
from benchmarks.bench import STOCK, Bench, Figures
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


def grading(bench: Bench) -> Figures:
    stock = Stock(bench.folder)
    figures = []
    for length, answers, turn in (
        ("short", bench.sample(bench.short, 1280), 320),
        ("long", bench.sample(bench.long, 128), 64),
    ):
        results = race(
            bench, answers, turn, lambda part: stock.accepts(part.to_pylist()), lambda *given: _accepted(grade(*given))
        )
        figures += _figures(bench, length, results)
    return figures


def attack_sweep(bench: Bench) -> Figures:
    """The pipeline is handed the finished items, while our time includes making them."""
    stock, answers = Stock(bench.folder), bench.sample(bench.short, 128)
    items = attack(bench.default, pa.concat_tables([answers, bench.short.slice(0, 1)]), _SWEEP).to_pylist()
    texts = {(item["attack"], item["answer_id"]): item["text"] for item in items}

    def with_pipeline(part: pa.Table) -> list[bool]:
        rows = part.to_pylist()
        changed = [row | {"answer": texts[name, row["answer_id"]]} for name in _SWEEP for row in rows]
        # The sweep needs the original grades too. And a blank is rejected, whichever tool grades.
        accepted = stock.accepts(rows + changed)[len(rows) :]
        return [verdict and bool(row["answer"].strip()) for verdict, row in zip(accepted, changed, strict=True)]

    def with_ours(grader: CrossEncoder, part: pa.Table) -> list[bool]:
        # Making the pipeline's items has already tagged these answers.
        tagging._word_classes.cache_clear()
        return _accepted(attack(grader, part, _SWEEP))

    results = race(bench, answers, 64, with_pipeline, with_ours)
    return _figures(bench, "short", results)


def _accepted(table: pa.Table) -> list[bool]:
    return [predicted == CORRECT for predicted in table["predicted"].to_pylist()]


def _figures(bench: Bench, length: str, results: dict[str, Result]) -> Figures:
    stock = results[STOCK].outputs
    return [
        {"answers": length}
        | speed(results, name, bench, len(stock))
        | {"grades_that_differ": sum(ours != theirs for ours, theirs in zip(result.outputs, stock, strict=True))}
        for name, result in results.items()
    ]
