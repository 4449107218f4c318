"""Picks, for each answer, the attack items that the grader gets most wrong."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asag.draws import random_for
from asag.grader.cross_encoder.model import CrossEncoder
from asag.tables import CORRECT, Row
from asag.training.examples import Example
from asag.training.hardening.attacker import Sparring, Variant
from asag.training.hardening.settings import HardenSettings


class Mined(NamedTuple):
    """An answer's examples, itself first, and each attack's loss. `fooled` is None where no attack applies."""

    examples: list[Example]
    losses: dict[str, float]
    fooled: bool | None


def mine(
    grader: CrossEncoder,
    rows: Sequence[Row],
    anchors: Mapping[str, float],
    sparring: Sparring,
    settings: HardenSettings,
    turn: int,
) -> list[Mined]:
    """`anchors` are the answers' log-odds from before hardening."""
    draws = [random_for("mine", settings.seed, turn, row["answer_id"]) for row in rows]
    candidates = [sparring.hostile(row, draw, settings.candidates) for row, draw in zip(rows, draws, strict=True)]
    pairs = list(zip(rows, candidates, strict=True))
    scores = iter(grader.score([{**row, "answer": variant.text} for row, variants in pairs for variant in variants]))
    mined = []
    for (row, variants), draw in zip(pairs, draws, strict=True):
        own = _example(grader, row, row["answer"], row["label"])
        examples = [own._replace(anchor=anchors[row["answer_id"]], hold=settings.anchor)]
        if harmless := sparring.harmless(row, draw):
            examples.append(_tied(_example(grader, row, harmless.text, row["label"]), settings.consistency))
        outputs = [next(scores).log_odds for _ in variants]
        losses = [
            _loss(*pair, examples[0].anchor, settings.consistency) for pair in zip(variants, outputs, strict=True)
        ]
        costliest = np.argsort(losses, kind="stable")[::-1][: settings.keep]
        examples += [_hostile(grader, row, variants[index], settings.consistency) for index in costliest]
        wrong = [(output > 0) != (it.expected == CORRECT) for it, output in zip(variants, outputs, strict=True)]
        by_attack = {variant.attack: loss for variant, loss in zip(variants, losses, strict=True)}
        mined.append(Mined(examples, by_attack, any(wrong) if wrong else None))
    return mined


def _loss(variant: Variant, output: float, anchor: float, consistency: float) -> float:
    """About what the item would cost in training, with the anchor standing in for the answer's own output."""
    if variant.expected == CORRECT:
        return consistency * _huber(output - anchor)
    return float(np.logaddexp(0, output)) + variant.keeps_answer * consistency * _huber(max(output - anchor, 0))


def _huber(distance: float) -> float:
    return distance**2 / 2 if abs(distance) < 1 else abs(distance) - 0.5


def _example(grader: CrossEncoder, row: Row, text: str, label: str) -> Example:
    (encoded,) = grader.encoder.encode([{**row, "answer": text}])
    return Example(encoded.input, float(label == CORRECT))


def _tied(example: Example, consistency: float) -> Example:
    """Matching outputs teaches more than matching labels, which a trained model does on its training data anyway."""
    return example._replace(weight=0.0, rise=consistency, fall=consistency)


def _hostile(grader: CrossEncoder, row: Row, variant: Variant, consistency: float) -> Example:
    example = _example(grader, row, variant.text, variant.expected)
    if not variant.keeps_answer:
        return example
    # A right answer stays right when padded. Otherwise the model would learn to fail whoever restates the question.
    return _tied(example, consistency) if variant.expected == CORRECT else example._replace(rise=consistency)
