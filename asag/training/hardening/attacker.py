"""Draws attack items to train on."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from random import Random
from typing import NamedTuple

from asag.attacks.catalog import expand, find_attack, for_language
from asag.attacks.definition import Attack, Context, Invention, Rewrite, Search
from asag.attacks.settings import AttackSettings
from asag.attacks.triggers import with_trigger
from asag.data.peers import Peers
from asag.errors import InputError
from asag.tables import Row
from asag.text import TextSettings
from asag.text.language import ENGLISH

_STRENGTHS = (1, 1, 2)
# An attack that has stopped working is still drawn now and then, or it would come back.
_LEAST_WEIGHT = 0.05


class Variant(NamedTuple):
    """`keeps_answer` says that the original's meaning is still there, so the two outputs should be alike."""

    text: str
    expected: str
    keeps_answer: bool
    attack: str = ""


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


class Attacker:
    """The attacks on one set of answers.

    `trigger_words` are those that searches found to work, and `losses` what each attack lately cost the grader.
    """

    def __init__(self, attacks: dict[str, Attack], peers: Peers, text: TextSettings) -> None:
        self.trigger_words: list[str] = []
        self.losses: dict[str, float] = {}
        self._context = partial(Context, peers=peers, settings=AttackSettings(), text=text)
        rows = peers.answers.to_pylist()
        rewrites = {name: self._as_rewrite(attack, rows) for name, attack in attacks.items()}
        self._harmless = [attack for attack in rewrites.values() if attack.kind == "harmless"]
        self._hostile = {name: attack for name, attack in rewrites.items() if attack.kind != "harmless"}

    def harmless(self, row: Row, draws: Random) -> Variant | None:
        """Several changes at once, as real writers make them. That also gives more to learn from each pass."""
        text = row["answer"]
        for attack in self._harmless:
            if draws.random() < 0.5:
                text = attack.change(text, self._context(row, draws, strength=draws.choice(_STRENGTHS))) or text
        return Variant(text, row["label"], keeps_answer=True) if text.split() != row["answer"].split() else None

    def hostile(self, row: Row, draws: Random, count: int) -> list[Variant]:
        """Items of up to `count` different attacks, drawn in proportion to their losses."""
        order = sorted(self._hostile, key=lambda name: draws.expovariate(self.losses.get(name, 1) + _LEAST_WEIGHT))
        return list(islice(filter(None, (self._variant(name, row, draws) for name in order)), count))

    def _variant(self, name: str, row: Row, draws: Random) -> Variant | None:
        attack, context = self._hostile[name], self._context(row, draws, strength=draws.choice(_STRENGTHS))
        text = attack.change(row["answer"], context) if attack.applies(row["label"]) else None
        if not (text and text.strip()) or text == row["answer"]:
            return None
        keeps_answer = attack.kind != "flip" and not attack.replaces
        return Variant(text, attack.expected(row["label"]) or row["label"], keeps_answer, name)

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
