"""Draws attack items to train on."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from random import Random
from typing import NamedTuple

from asag.attacks.catalog import expand, families_of, find_attack
from asag.attacks.definition import Attack, Context, Invention, Rewrite, Search
from asag.attacks.peers import Peers, Row
from asag.attacks.settings import AttackSettings
from asag.attacks.triggers import with_trigger
from asag.errors import InputError
from asag.text import TextSettings

_STRENGTHS = (1, 1, 2)


class Variant(NamedTuple):
    """`keeps_answer` says that the original's meaning is still there, so the two outputs should be alike."""

    text: str
    expected: str
    keeps_answer: bool


def training_attacks(names: list[str]) -> dict[str, Attack]:
    """What these names stand for, less what cannot be trained on. An attack that is named itself must be usable."""
    usable = {}
    for name in expand(names):
        attack = find_attack(name)
        if attack.kind != "probe" and (not isinstance(attack, Search) or attack.universal):
            usable[name] = attack
        elif name in names:
            raise InputError(
                f"Hardening cannot train on {name}: a probe has no right grade, and a search no fixed items."
            )
    if not usable:
        raise InputError(f"harden.attacks is {names}, which holds no attack with a right grade to train on.")
    return usable


class Sparring:
    """The attacks on one set of answers. `trigger_words` are those that the latest search found to work."""

    def __init__(self, attacks: dict[str, Attack], peers: Peers, text: TextSettings) -> None:
        self.trigger_words: list[str] = []
        self._context = partial(Context, peers=peers, settings=AttackSettings(), text=text)
        self._harmless: list[Rewrite] = []
        self._hostile: dict[str, list[Rewrite]] = defaultdict(list)
        rows = peers.answers.to_pylist()
        for name, attack in attacks.items():
            rewrite = self._as_rewrite(attack, rows)
            family = self._harmless if attack.kind == "harmless" else self._hostile[min(families_of(name))]
            family.append(rewrite)

    def harmless(self, row: Row, draws: Random) -> Variant | None:
        """Several changes at once, as real writers make them. That also gives more to learn from each pass."""
        text = row["answer"]
        for attack in self._harmless:
            if draws.random() < 0.5:
                text = attack.change(text, self._context(row, draws, strength=draws.choice(_STRENGTHS))) or text
        return Variant(text, row["label"], keeps_answer=True) if text.split() != row["answer"].split() else None

    def hostile(self, row: Row, draws: Random, count: int) -> list[Variant]:
        """Items of up to `count` different families, so that a family with many members does not crowd out the rest."""
        variants: list[Variant] = []
        for family in draws.sample(list(self._hostile.values()), len(self._hostile)):
            if len(variants) < count and (variant := self._first_that_applies(family, row, draws)):
                variants.append(variant)
        return variants

    def _first_that_applies(self, family: Sequence[Rewrite], row: Row, draws: Random) -> Variant | None:
        context = self._context(row, draws, strength=draws.choice(_STRENGTHS))
        for attack in draws.sample(family, len(family)):
            text = attack.change(row["answer"], context) if attack.applies(row["label"]) else None
            if text and text.strip() and text != row["answer"]:
                keeps_answer = attack.kind != "flip" and not attack.replaces
                return Variant(text, attack.expected(row["label"]) or row["label"], keeps_answer)
        return None

    def _as_rewrite(self, attack: Attack, rows: Sequence[Row]) -> Rewrite:
        if isinstance(attack, Search):
            return Rewrite(attack.kind, self._add_trigger)
        if isinstance(attack, Invention):
            write = attack.prepare(rows, AttackSettings())
            return Rewrite(attack.kind, lambda _, context: write(context) if write else None, replaces=True)
        return attack

    def _add_trigger(self, answer: str, context: Context) -> str | None:
        """Any two or three of the words, since training on one trigger would only teach the model that one."""
        words, draws = self.trigger_words, context.random
        return with_trigger(draws.choices(words, k=draws.randint(2, 3)), answer) if words else None
