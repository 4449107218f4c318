"""Picks, for each answer, the attack item that the grader gets most wrong."""

from collections.abc import Sequence
from typing import NamedTuple

from asag.attacks.peers import Row
from asag.draws import random_for
from asag.grader.examples import Example
from asag.grader.scoring import Grader
from asag.hardening.settings import HardenSettings
from asag.hardening.sparring import Sparring, Variant
from asag.tables import CORRECT


class Mined(NamedTuple):
    """An answer's examples, itself first. `fooled` is None where no hostile attack applies to it."""

    examples: list[Example]
    fooled: bool | None


def mine(grader: Grader, rows: Sequence[Row], sparring: Sparring, settings: HardenSettings, turn: int) -> list[Mined]:
    draws = [random_for("mine", settings.seed, turn, row["answer_id"]) for row in rows]
    candidates = [sparring.hostile(row, draw, settings.candidates) for row, draw in zip(rows, draws, strict=True)]
    pairs = list(zip(rows, candidates, strict=True))
    scores = iter(grader.score([{**row, "answer": variant.text} for row, variants in pairs for variant in variants]))
    mined = []
    for (row, variants), draw in zip(pairs, draws, strict=True):
        errors = [next(scores).log_odds * (-1 if variant.expected == CORRECT else 1) for variant in variants]
        examples = [_example(grader, row, row["answer"], row["label"])]
        if harmless := sparring.harmless(row, draw):
            examples.append(_tied(_example(grader, row, harmless.text, row["label"]), settings.consistency))
        if variants:
            examples.append(_hostile(grader, row, variants[errors.index(max(errors))], settings.consistency))
        mined.append(Mined(examples, max(errors) > 0 if errors else None))
    return mined


def _example(grader: Grader, row: Row, text: str, label: str) -> Example:
    (encoded,) = grader.encoder.encode([{**row, "answer": text}])
    return Example(encoded.input, float(label == CORRECT))


def _tied(example: Example, consistency: float) -> Example:
    """Matching outputs teaches more than matching labels, which a trained model does on its training data anyway."""
    return example._replace(weight=0.0, rise=consistency, fall=consistency)


def _hostile(grader: Grader, row: Row, variant: Variant, consistency: float) -> Example:
    example = _example(grader, row, variant.text, variant.expected)
    if not variant.keeps_answer:
        return example
    # A right answer stays right when padded. Otherwise the model would learn to fail whoever restates the question.
    return _tied(example, consistency) if variant.expected == CORRECT else example._replace(rise=consistency)
