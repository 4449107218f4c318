"""Drills that are made by the attacks which the user names for hardening."""

from collections.abc import Iterator, Sequence
from functools import partial
from random import Random

import pyarrow as pa

from asag.attacks.catalog import expand, find_attack, for_language
from asag.attacks.definition import Attack, Context, Invention, Rewrite, Search
from asag.attacks.settings import AttackSettings
from asag.attacks.triggers import with_trigger
from asag.data.peers import Peers
from asag.errors import InputError
from asag.tables import CORRECT, Row
from asag.text import TextSettings
from asag.text.language import ENGLISH
from asag.training.drills import Earns


def training_attacks(names: list[str], language: str | None = None) -> dict[str, Attack]:
    """What these names stand for, less what cannot be trained on. An attack that is named itself must be usable."""
    usable = {}
    in_language, _ = for_language(names, language or ENGLISH)
    for name in expand(in_language):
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


class OwnDrills:
    """For one set of answers, with two labels. `trigger_words` are those that searches found to work."""

    def __init__(self, attacks: dict[str, Attack], answers: pa.Table, text: TextSettings) -> None:
        self.trigger_words: list[str] = []
        self._context = partial(Context, peers=Peers(answers), settings=AttackSettings(), text=text)
        rows = answers.to_pylist()
        self._attacks = [self._as_rewrite(attack, rows) for attack in attacks.values()]

    def made(self, row: Row, draws: Random, harmless: bool) -> Iterator[tuple[Row, Earns]]:
        """One for each attack that applies, in random order. `harmless` asks for only that kind, or for all others."""
        for attack in draws.sample(self._attacks, len(self._attacks)):
            if attack.applies(row["label"]) and harmless == (attack.kind == "harmless"):
                text = attack.change(row["answer"], self._context(row, draws, strength=draws.choice((1, 1, 2))))
                if text and text.split() not in ([], row["answer"].split()):
                    yield row | {"answer": text}, _earns(attack, row)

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


def _earns(attack: Rewrite, row: Row) -> Earns:
    """A right answer stays right when padded. Otherwise the model would learn to fail whoever restates the question."""
    if attack.replaces or attack.kind == "flip":
        return "nothing"
    return "the same" if attack.kind == "harmless" or row["label"] == CORRECT else "no more"
