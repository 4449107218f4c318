"""IG and SHAP: speed beside stock Captum and shap, at a measured accuracy."""

import math
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from captum.attr import IntegratedGradients

from asag.attribution.aggregation import word_scores
from asag.attribution.faithfulness import erasure_scores, top_words
from asag.attribution.game import Game, Solution, play
from asag.attribution.subject import Subject
from asag.attribution.table import explain
from asag.grader.cross_encoder.model import CrossEncoder
from asag.tables import Row
from benchmarks.bench import Bench, Figures, as_table
from benchmarks.race import Result, race, speed
from benchmarks.stock import IG_STEPS

REFERENCE_STEPS = 128
_SHORT_ANSWERS, _SHORT_TURN = 24, 4
_EXACT_WORDS = 10
# Punctuation plays too, and each player doubles the cost of the exact values.
_EXACT_PLAYERS = 11
# Stock shap reads a long answer 500 times, so sixteen of any length would take it most of an hour on one core.
_SHAP_FEWEST_WORDS, _SHAP_MOST_TOKENS = 35, 128


def integrated_gradients(bench: Bench) -> Figures:
    speeds, accuracies = [], []
    for length, answers, turn in _samples(bench, bench.sample(bench.long, 4)):
        results = race(
            bench,
            answers,
            turn,
            lambda stock, part: [(stock.integrated_gradients(row), IG_STEPS) for row in part.to_pylist()],
            partial(_ours, "ig"),
        )
        speeds += _speeds(bench, length, results)
        pairs = _subjects(bench, answers)
        truth = [
            bench.cached(f"ig{REFERENCE_STEPS}", _key(row), partial(_fine_ig, bench.exact, subject))
            for row, subject in pairs
        ]
        for name, tokens in _whole_runs(results, answers).items():
            errors = [
                _error(subject, scores, best) for (_, subject), scores, best in zip(pairs, tokens, truth, strict=True)
            ]
            accuracy = {"median_error": np.median(errors), "p95_error": np.quantile(errors, 0.95)}
            accuracies.append({"answers": length, "tool": name} | accuracy)
    return speeds + accuracies


def shap_values(bench: Bench) -> Figures:
    rows = bench.long.to_pylist()
    affordable = [
        row
        for row, encoded in zip(rows, bench.exact.encoder.encode(rows), strict=True)
        if len(row["answer"].split()) >= _SHAP_FEWEST_WORDS and len(encoded.input.ids) <= _SHAP_MOST_TOKENS
    ]
    speeds, accuracies = [], []
    for length, answers, turn in _samples(bench, bench.sample(as_table(affordable), 16)):
        results = race(
            bench,
            answers,
            turn,
            lambda stock, part: list(map(stock.shap_values, part.to_pylist())),
            partial(_ours, "shap"),
        )
        speeds += _speeds(bench, length, results)
        pairs = _subjects(bench, answers)
        truth = {
            index: bench.cached("shapley", _key(row), partial(exact_shapley, bench.exact, subject))
            for index, (row, subject) in enumerate(pairs)
            if len(subject.words) <= _EXACT_WORDS and subject.player_of_token[-1] < _EXACT_PLAYERS
        }
        subjects = [subject for _, subject in pairs]
        accuracies += [
            {"answers": length, "tool": name}
            | _shapley_errors(subjects, tokens, truth)
            | _faithfulness(bench.exact, subjects, tokens)
            for name, tokens in _whole_runs(results, answers).items()
        ]
    return speeds + accuracies


def _shapley_errors(subjects: list[Subject], tokens: list[np.ndarray], truth: dict[int, list[float]]) -> dict[str, Any]:
    errors = {index: _error(subjects[index], tokens[index], best) for index, best in truth.items()}
    # Stock shap masks subwords. Only where no word has several do both tools play the very same game.
    same_game = [error for index, error in errors.items() if _is_one_token_each(subjects[index])]
    return {
        "exact_answers": len(errors),
        "mean_error": fmean(errors.values()) if errors else None,
        "same_game_answers": len(same_game),
        "same_game_error": fmean(same_game) if same_game else None,
        "worst_error": max(errors.values(), default=None),
    }


def _faithfulness(grader: CrossEncoder, subjects: list[Subject], tokens: list[np.ndarray]) -> dict[str, float]:
    top = [
        top_words(subject, word_scores(subject, scores, "sum"))
        for subject, scores in zip(subjects, tokens, strict=True)
    ]
    comprehensiveness, sufficiency = np.nanmean(np.array(erasure_scores(grader, subjects, top), float), axis=0)
    return {"comprehensiveness": comprehensiveness, "sufficiency": sufficiency}


def exact_shapley(grader: CrossEncoder, subject: Subject) -> list[float]:
    """Straight from the definition, with no help from shap."""
    (found,) = play(grader, [Game(subject, subject.player_of_token)], _mean_gains, grader.encoder.mask_id)
    return found.scores.tolist()


def _mean_gains(game: Game) -> Solution:
    count = game.players
    numbers = np.arange(2**count)
    coalitions = (numbers[:, None] >> np.arange(count)) & 1
    worth, sizes = (yield coalitions), coalitions.sum(1)
    weights = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    others = [numbers[coalitions[:, player] == 0] for player in range(count)]
    return np.array(
        [weights[sizes[rest]] @ (worth[rest | 1 << player] - worth[rest]) for player, rest in enumerate(others)]
    )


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


def _samples(bench: Bench, long: pa.Table) -> list[tuple[str, pa.Table, int]]:
    return [("short", bench.sample(bench.short, _SHORT_ANSWERS), _SHORT_TURN), ("long", long, 1)]


def _subjects(bench: Bench, answers: pa.Table) -> list[tuple[dict[str, Any], Subject]]:
    rows = answers.to_pylist()
    parts = zip(rows, bench.exact.encoder.encode(rows), bench.exact.score(rows), strict=True)
    return [(row, Subject(row["answer"], encoded, score.log_odds, score.passes)) for row, encoded, score in parts]


def _ours(method: str, grader: CrossEncoder, answers: pa.Table) -> list[tuple[np.ndarray, int]]:
    """The stock tools do not measure faithfulness, so neither does ours here."""
    rows = explain(grader, answers, method, faithfulness=False).to_pylist()
    return [(np.array([token["score"] for token in row["tokens"]]), row["evaluations"]) for row in rows]


def _is_one_token_each(subject: Subject) -> bool:
    return bool(subject.player_of_token[-1] + 1 == len(subject.encoded.spans))


def _speeds(bench: Bench, length: str, results: dict[str, Result]) -> Figures:
    return [
        {"answers": length}
        | speed(results, name, bench, len(result.outputs))
        | {"evaluations": fmean(evaluations for _, evaluations in result.outputs)}
        for name, result in results.items()
    ]


def _whole_runs(results: dict[str, Result], answers: pa.Table) -> dict[str, list[np.ndarray]]:
    """The token scores of each contender that took every turn."""
    return {
        name: [scores for scores, _ in result.outputs]
        for name, result in results.items()
        if len(result.outputs) == len(answers)
    }


def _error(subject: Subject, tokens: np.ndarray, truth: list[float]) -> float:
    """Relative L1 distance between word scores."""
    found, wanted = (np.array(word_scores(subject, np.asarray(scores), "sum")) for scores in (tokens, truth))
    return float(np.abs(found - wanted).sum() / np.abs(wanted).sum())


def _key(row: Row) -> list[object]:
    return [row["answer"], row["references"]]
