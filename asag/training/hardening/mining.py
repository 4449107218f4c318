"""Picks, for each answer, the attack items that the grader gets most wrong."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch

from asag.draws import random_for
from asag.grader.cross_encoder.model import CrossEncoder
from asag.tables import CORRECT, Row
from asag.training.hardening.attacker import Attacker, Variant
from asag.training.hardening.settings import HardenSettings
from asag.training.loss import Example, example_losses


class Mined(NamedTuple):
    """An answer's examples, itself first, and each attack's loss. `fooled` is None where no attack applies."""

    examples: list[Example]
    losses: dict[str, float]
    fooled: bool | None


def mine(
    grader: CrossEncoder,
    rows: Sequence[Row],
    anchors: Mapping[str, float],
    attacker: Attacker,
    settings: HardenSettings,
    number: int,
) -> list[Mined]:
    """`number` is the round's. `anchors` are the answers' log-odds from before hardening."""
    draws = [random_for("mine", settings.seed, number, row["answer_id"]) for row in rows]
    candidates = [attacker.hostile(row, draw, settings.candidates) for row, draw in zip(rows, draws, strict=True)]
    hostile = [
        [_hostile(grader, row, variant, settings.consistency) for variant in variants]
        for row, variants in zip(rows, candidates, strict=True)
    ]
    log_odds = torch.tensor(grader.log_odds([item.input for items in hostile for item in items]))
    by_answer = log_odds.split([len(items) for items in hostile])
    mined = []
    for row, draw, variants, items, outputs in zip(rows, draws, candidates, hostile, by_answer, strict=True):
        anchor = anchors[row["answer_id"]]
        examples = [_example(grader, row, row["answer"], row["label"])._replace(anchor=anchor, hold=settings.anchor)]
        if harmless := attacker.harmless(row, draw):
            examples.append(_tied(_example(grader, row, harmless.text, row["label"]), settings.consistency))
        if not items:
            mined.append(Mined(examples, {}, None))
            continue
        # What each item would cost in training, with the anchor standing in for the answer's own output.
        losses = example_losses(items, outputs, torch.full_like(outputs, anchor))
        examples += [items[index] for index in losses.argsort(stable=True).flip(0)[: settings.keep].tolist()]
        by_attack = {variant.attack: loss for variant, loss in zip(variants, losses.tolist(), strict=True)}
        fooled = (outputs > 0).tolist() != [variant.expected == CORRECT for variant in variants]
        mined.append(Mined(examples, by_attack, fooled))
    return mined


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
