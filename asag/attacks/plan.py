"""Turns the settings into separate pieces of work."""

from dataclasses import dataclass
from itertools import product

from asag.attacks.catalog import STRENGTH, expand, find_attack
from asag.attacks.definition import Attack, Invention, Search
from asag.attacks.settings import AttackSettings
from asag.attacks.word_list import BUILTIN_WORDS, WordList, read_word_list
from asag.draws import digest
from asag.grader.interface import Ability, require
from asag.tables import DEFAULT_VARIANT


@dataclass(frozen=True)
class Sweep:
    """One attack at one strength with one seed.

    `settings` holds only those that this attack reads, so that equal variants make equal items.
    """

    name: str
    variant: str
    seed: int
    strength: int
    settings: AttackSettings
    words: WordList

    @property
    def attack(self) -> Attack:
        return find_attack(self.name)

    @property
    def per_answer(self) -> bool:
        """It runs on any slice of the answers. The others need whole test sets."""
        return not isinstance(self.attack, Invention)


def plan_sweeps(settings: AttackSettings) -> list[Sweep]:
    """An attack that draws nothing at random runs once, as seed 0, and one that has no strength as strength 1."""
    words = read_word_list(settings.word_list) if settings.word_list else BUILTIN_WORDS
    # The list travels with the sweep, since a worker may not see its file, and its content names the variant.
    values = settings.model_dump() | {"word_list": settings.word_list and digest(words.model_dump())[:8]}
    sweeps = []
    for name in expand(settings.attacks):
        attack = find_attack(name)
        own = AttackSettings.checked({key: values.get(key) for key in attack.reads if key != STRENGTH})
        seeds = dict.fromkeys(settings.seeds) if attack.is_random else [0]
        strengths = dict.fromkeys(settings.strengths) if STRENGTH in attack.reads else [1]
        for strength, seed in product(strengths, seeds):
            variant = _with_strength(own.variant(*own.model_fields_set), strength)
            sweeps.append(Sweep(name, variant, seed, strength, own, words if own.word_list else BUILTIN_WORDS))
    return sweeps


def _with_strength(variant: str, strength: int) -> str:
    if strength == 1:
        return variant
    return f"{STRENGTH}={strength}" if variant == DEFAULT_VARIANT else f"{variant},{STRENGTH}={strength}"


def require_attack(abilities: frozenset[Ability], sweep: Sweep) -> None:
    if isinstance(sweep.attack, Search):
        require(abilities, sweep.attack.needs, f"The attack {sweep.name}")
