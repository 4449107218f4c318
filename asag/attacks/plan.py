"""Turns the settings into separate pieces of work."""

from dataclasses import dataclass
from typing import Any

from asag.attacks.catalog import ATTACKS, GROUPS
from asag.attacks.definition import Rewrite
from asag.attacks.settings import AttackSettings
from asag.errors import unknown_name


@dataclass(frozen=True)
class Sweep:
    """One attack with one seed. It runs on any slice of the answers if `per_answer`, and else on whole test sets.

    `options` holds only the settings that this attack reads, so that equal sweeps make equal items.
    """

    name: str
    variant: str
    seed: int
    per_answer: bool
    options: tuple[tuple[str, Any], ...] = ()


def plan_sweeps(settings: AttackSettings) -> list[Sweep]:
    """A sweep for each attack and seed. An attack that draws nothing at random runs once, as seed 0."""
    names = dict.fromkeys(member for name in settings.attacks for member in _expand(name))
    seeds = list(dict.fromkeys(settings.seeds))
    sweeps = []
    for name in names:
        attack = ATTACKS[name]
        options = tuple((key, getattr(settings, key)) for key in attack.reads)
        for seed in seeds if attack.is_random else [0]:
            sweeps.append(Sweep(name, settings.variant(*attack.reads), seed, isinstance(attack, Rewrite), options))
    return sweeps


def _expand(name: str) -> tuple[str, ...]:
    if name in ATTACKS:
        return (name,)
    if name in GROUPS:
        return GROUPS[name]
    raise unknown_name("attack", name, [*ATTACKS, *GROUPS])
