"""IG and SHAP: speed beside stock Captum and shap, at a measured accuracy."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import shap
import torch
from captum.attr import IntegratedGradients

from asag.attribution.subject import NO_UNIT, Subject
from asag.attribution.table import explain
from asag.grader.cross_encoder.model import CrossEncoder
from asag.tables import Row
from benchmarks.bench import Bench, Figures, as_table
from benchmarks.race import Result, race, speed
from benchmarks.stock import IG_STEPS, Stock

REFERENCE_STEPS, REFERENCE_COALITIONS = 256, 1200
_SHORT_ANSWERS, _SHORT_TURN = 24, 4
# Punctuation plays too, and each player doubles the cost of the exact values.
_EXACT_WORDS, _EXACT_PLAYERS = range(6, 9), 10
# Stock shap reads a long answer 500 times, and the reference more often still.
_SHAP_FEWEST_WORDS, _SHAP_MOST_TOKENS = 35, 128


class _Found(NamedTuple):
    tokens: np.ndarray
    evaluations: int
    estimated_error: float | None = None


def integrated_gradients(bench: Bench) -> Figures:
    def with_stock(stock: Stock, part: pa.Table) -> list[_Found]:
        return [_Found(stock.integrated_gradients(row), IG_STEPS) for row in part.to_pylist()]

    speeds, accuracies = [], []
    for length, answers, turn in (
        ("short", bench.sample(bench.short, _SHORT_ANSWERS), _SHORT_TURN),
        ("long", bench.sample(bench.long, 4), 1),
    ):
        results = race(bench, answers, turn, with_stock, partial(_ours, "ig"))
        speeds += _speeds(bench, length, results)
        accuracies += _accuracies(bench, length, answers, results, f"ig{REFERENCE_STEPS}", _fine_ig)
    return speeds + accuracies


def shap_values(bench: Bench) -> Figures:
    def with_stock(stock: Stock, part: pa.Table) -> list[_Found]:
        return [_Found(*stock.shap_values(row)) for row in part.to_pylist()]

    def is_exact(subject: Subject) -> bool:
        return len(subject.words) in _EXACT_WORDS and subject.player_of_token[-1] < _EXACT_PLAYERS

    def is_long(subject: Subject) -> bool:
        return len(subject.words) >= _SHAP_FEWEST_WORDS and len(subject.encoded.input.ids) <= _SHAP_MOST_TOKENS

    speeds, accuracies = [], []
    for length, answers, turn, reference in (
        ("short", bench.sample(bench.short, _SHORT_ANSWERS), _SHORT_TURN, None),
        ("6 to 8 words", bench.sample(_where(bench, bench.short, is_exact), 20), _SHORT_TURN, exact_shapley),
        ("long", bench.sample(_where(bench, bench.long, is_long), 4), 1, _sampled_shapley),
    ):
        results = race(bench, answers, turn, with_stock, partial(_ours, "shap"))
        speeds += _speeds(bench, length, results)
        if reference:
            accuracies += _accuracies(bench, length, answers, results, reference.__name__, reference)
    return speeds + accuracies


def exact_shapley(grader: CrossEncoder, subject: Subject) -> list[float]:
    """Of each token, straight from the definition, with no help from shap."""
    count = subject.player_of_token[-1] + 1
    numbers = np.arange(2**count)
    coalitions = (numbers[:, None] >> np.arange(count)) & 1
    worth, sizes = _worth(grader, subject, coalitions), coalitions.sum(1)
    weights = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    others = [numbers[coalitions[:, player] == 0] for player in range(count)]
    values = [weights[sizes[rest]] @ (worth[rest | 1 << player] - worth[rest]) for player, rest in enumerate(others)]
    return _by_token(subject, np.array(values))


def _sampled_shapley(grader: CrossEncoder, subject: Subject) -> list[float]:
    """By stock Kernel SHAP on many coalitions, which shares no draw and no assumption with either contender."""
    count = subject.player_of_token[-1] + 1
    np.random.seed(0)
    explainer = shap.KernelExplainer(partial(_worth, grader, subject), np.zeros((1, count)))
    values = explainer.shap_values(np.ones(count), nsamples=REFERENCE_COALITIONS, l1_reg=False, silent=True)
    return _by_token(subject, values)


def _worth(grader: CrossEncoder, subject: Subject, coalitions: np.ndarray) -> np.ndarray:
    kept = coalitions[:, subject.player_of_token].tolist()
    return grader.log_odds([subject.encoded.masked(keep, grader.encoder.mask_id) for keep in kept])


def _by_token(subject: Subject, values: np.ndarray) -> list[float]:
    return (values / np.bincount(subject.player_of_token))[subject.player_of_token].tolist()


def _fine_ig(grader: CrossEncoder, subject: Subject) -> list[float]:
    network = grader.network
    inputs = [subject.encoded.input, subject.without_answer(grader.encoder.mask_id)]
    answer, masked = (grader.collate([item]) for item in inputs)

    def forward(embeddings: torch.Tensor) -> torch.Tensor:
        return network(grader.collate([subject.encoded.input] * len(embeddings)), embeddings)

    scores = IntegratedGradients(forward).attribute(
        network.embed(answer.ids),
        network.embed(masked.ids),
        n_steps=REFERENCE_STEPS,
        internal_batch_size=max(1, grader.batch_tokens // answer.ids.shape[1]),
    )
    return scores[0, subject.encoded.positions].sum(-1).tolist()


def _subjects(bench: Bench, rows: Sequence[Row]) -> list[Subject]:
    """Their outputs and grades play no part here."""
    return [Subject(row["answer"], it, 0, True) for row, it in zip(rows, bench.exact.encoder.encode(rows), strict=True)]


def _where(bench: Bench, answers: pa.Table, holds: Callable[[Subject], bool]) -> pa.Table:
    rows = answers.to_pylist()
    return as_table([row for row, subject in zip(rows, _subjects(bench, rows), strict=True) if holds(subject)])


def _ours(method: str, grader: CrossEncoder, answers: pa.Table) -> list[_Found]:
    """The stock tools do not measure faithfulness, so neither does ours here."""
    rows = explain(grader, answers, method, faithfulness=False).to_pylist()
    return [_Found(np.array([it["score"] for it in row["tokens"]]), row["evaluations"], row["error"]) for row in rows]


def _speeds(bench: Bench, length: str, results: dict[str, Result]) -> Figures:
    return [
        {"answers": length}
        | speed(results, name, bench, len(result.outputs))
        | {"evaluations": fmean(found.evaluations for found in result.outputs)}
        for name, result in results.items()
    ]


def _accuracies(
    bench: Bench,
    length: str,
    answers: pa.Table,
    results: dict[str, Result],
    name: str,
    reference: Callable[[CrossEncoder, Subject], list[float]],
) -> Figures:
    """Of each contender that took every turn. An error is the relative L1 distance between word scores."""
    rows = answers.to_pylist()
    subjects, signs = _subjects(bench, rows), [1 if score.passes else -1 for score in bench.exact.score(rows)]
    truths = [
        _by_word(
            subject, bench.cached(name, [row["answer"], row["references"]], partial(reference, bench.exact, subject))
        )
        for row, subject in zip(rows, subjects, strict=True)
    ]

    def accuracy(outputs: list[_Found]) -> dict[str, Any]:
        pairs = [
            (_by_word(subject, it.tokens), best) for subject, it, best in zip(subjects, outputs, truths, strict=True)
        ]
        errors = [np.abs(words - best).sum() / np.abs(best).sum() for words, best in pairs]
        tops = [(sign * np.array(pair)).argmax(1) for sign, pair in zip(signs, pairs, strict=True)]
        estimates = [it.estimated_error for it in outputs if it.estimated_error is not None]
        return {
            "median_error": np.median(errors),
            "p95_error": np.quantile(errors, 0.95),
            "other_top_word": sum(int(found != best) for found, best in tops),
            "median_estimate": np.median(estimates) if estimates else None,
            "within_twice_the_estimate": np.mean(errors <= 2 * np.array(estimates)) if estimates else None,
        }

    whole_runs = {tool: result.outputs for tool, result in results.items() if len(result.outputs) == len(rows)}
    return [{"answers": length, "tool": tool} | accuracy(outputs) for tool, outputs in whole_runs.items()]


def _by_word(subject: Subject, tokens: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.bincount(subject.word_of_token - NO_UNIT, tokens, minlength=len(subject.words) + 1)[1:]
