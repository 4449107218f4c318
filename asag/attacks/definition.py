"""What an attack is: a way to make texts, and a statement of the grade that they deserve."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Literal

from asag.attacks.settings import AttackSettings
from asag.tables import INCORRECT
from asag.text import TextSettings

Kind = Literal["gaming", "probe"]
Row = Mapping[str, Any]


@dataclass(frozen=True)
class Context:
    """What an attack may read while it makes one item. `row` gives the question and the references."""

    row: Row
    random: Random
    settings: AttackSettings
    text: TextSettings


@dataclass(frozen=True)
class Rewrite:
    """Changes each answer on its own. `reads` names the settings that it depends on."""

    kind: Kind
    change: Callable[[str, Context], str]
    is_random: bool = False
    reads: tuple[str, ...] = ()

    def expected(self, label: str | None) -> str | None:
        return None if self.kind == "probe" else label


@dataclass(frozen=True)
class Invention:
    """Writes items that come from no one answer. `prepare` reads a whole test set, and returns the writer."""

    kind: Kind
    prepare: Callable[[Sequence[Row], AttackSettings], Callable[[Context], str] | None]
    is_random: bool = True
    reads: tuple[str, ...] = ()

    def expected(self, label: str | None) -> str | None:
        return None if self.kind == "probe" else INCORRECT


Attack = Rewrite | Invention
