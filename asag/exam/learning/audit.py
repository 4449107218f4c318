"""A bound on the wrong grades that holds whenever the person stops. docs/reference/marking.md gives the argument.

Each random draw is a bet on the guesses of that moment. Every wrong guess that could have been drawn adds a little
to the evidence, and a wrong guess that is drawn takes away enough to keep the bet fair. So the true marks collect
much evidence only by rare chance, and any other marks that would have collected much are ruled out.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asag.exam.grades import Grade, Judge

# A stake near 1 would lose all the evidence on one wrong guess.
_HIGHEST_STAKE = 0.7
# No answer is taken to be so sure that it is hardly ever drawn.
_LEAST_DOUBT = 0.01
_LEVELS = np.geomspace(0.8, 12, 16)


@dataclass(frozen=True)
class Position:
    """The evidence if every guess is right, and what each unmarked group of answers adds to it by being wrong.

    `at_risk` is each group's loss that is counted already: a mark near today's guess may be far from an earlier one.
    """

    evidence: float
    groups: np.ndarray
    sizes: np.ndarray
    added: np.ndarray
    at_risk: np.ndarray

    def without(self, taken: Collection[int]) -> "Position":
        """For planning: as if these were marked, and no bet on them were lost."""
        kept = ~np.isin(self.groups, list(taken))
        others = (it[kept] for it in (self.groups, self.sizes, self.added, self.at_risk))
        return Position(self.evidence + self.at_risk[~kept].sum(), *others)

    def most_wrong(self, needed: float) -> int:
        """The most answers that can be wrong while the evidence stays below `needed`."""
        order = np.argsort(self.added / self.sizes, kind="stable")
        answers = np.append(0, self.sizes[order].cumsum())
        evidence = self.evidence + np.append(0, self.added[order].cumsum())
        possible = np.flatnonzero(evidence < needed)
        if not len(possible):
            return 0
        last = possible[-1]
        if last == len(order):
            return int(answers[last])
        # Counting a part of a group can only raise the bound.
        return int(np.interp(needed, evidence[last : last + 2], answers[last : last + 2]))


class Plan(NamedTuple):
    """The groups to mark for certain, best first, and then how many draws it takes among the others."""

    certain: np.ndarray
    draws: float
    pool: np.ndarray
    chances: np.ndarray
    stakes: np.ndarray

    @classmethod
    def only(cls, certain: np.ndarray) -> "Plan":
        return cls(certain, 0, certain[:0], np.zeros(0), np.zeros(0))

    @property
    def marks(self) -> int:
        return len(self.certain) + int(np.ceil(self.draws))


class Audit:
    """`gains[grade][group]` is the evidence, as a logarithm, that has been won if that grade is wrong for the group.

    `settled` is what the bets on answers and keys that have since changed have come to.
    """

    def __init__(self, sizes: np.ndarray, judge: Judge) -> None:
        self._sizes, self._judge = sizes, judge
        self.gains: dict[Grade, np.ndarray] = {}
        self.settled = 0.0
        self.draws = 0
        # Their stakes count as lost until they are marked.
        self.drawn: set[int] = set()

    def draw(self, plan: Plan, grades: Sequence[Grade], given: np.ndarray, uniform: float) -> int:
        """`given` holds the place of each group's guess in `grades`. `uniform` is random, from 0 to 1."""
        drawn = min(int(np.searchsorted(plan.chances.cumsum(), uniform)), len(plan.pool) - 1)
        self.draws += 1
        won = plan.chances * plan.stakes
        won[drawn] += np.log1p(-plan.stakes[drawn])
        for column in np.unique(given[plan.pool]):
            guessed = given[plan.pool] == column
            self.gains.setdefault(grades[column], np.zeros(len(self._sizes)))[plan.pool[guessed]] += won[guessed]
        self.drawn.add(group := int(plan.pool[drawn]))
        return group

    def position(self, grades: Sequence[Grade], given: np.ndarray) -> Position:
        """`given` holds each group's place in `grades`. Bets on a group of size 0 are settled, and not counted here."""
        groups = np.flatnonzero(self._sizes)
        if not self.gains:
            return Position(self.settled, groups, self._sizes[groups], *np.zeros((2, len(groups))))
        gains, bets = np.column_stack(list(self.gains.values())), list(self.gains)
        truths = self._judge.possible_marks([*bets, *grades])
        evidence = gains[groups] @ self._judge.wrong(bets, truths)
        is_wrong = self._judge.wrong(grades, truths)[given[groups]]
        if_right = np.where(is_wrong, np.inf, evidence).min(1, initial=np.inf)
        if_wrong = np.where(is_wrong, evidence, np.inf).min(1, initial=np.inf)
        return Position(
            self.settled + if_right.sum(), groups, self._sizes[groups], if_wrong - if_right, -if_right.clip(max=0)
        )


def plan_marks(position: Position, doubts: np.ndarray, allowed: int, needed: float) -> Plan:
    """The fewest marks that should prove that at most `allowed` answers are wrong, if the doubts are true.

    It tries several levels of evidence for each wrong answer to add, and for each every number of certain marks.
    Only the cost depends on the plan, and never whether the bound holds.
    """
    sizes, doubt = position.sizes, doubts[position.groups].clip(_LEAST_DOUBT, 1)
    banked = position.added / sizes
    # A group that has won less than the others, as after a change of guess, is where errors could hide.
    behind = 1 - banked / usual if (usual := np.median(banked)) > 0 else banked < 0
    order = np.argsort(-sizes * (doubts[position.groups] + np.clip(behind, 0, 1)), kind="stable")
    groups, sizes, doubt, banked = (values[order] for values in (position.groups, sizes, doubt, banked))

    levels = _LEVELS[:, None] * needed / (allowed + 1)
    lacking = sizes * (levels - banked).clip(min=0)
    spread = _from_each_on(lacking * np.sqrt(doubt))
    recovered = np.append(0, (sizes * doubt * banked).cumsum()[:-1])
    spare = position.evidence + recovered + levels * (allowed + 1) - _from_each_on(lacking * doubt) - needed
    # A draw also corrects the grade that it finds wrong.
    fixed = _from_each_on(sizes**2 * doubt**1.5) / _from_each_on(sizes * np.sqrt(doubt)) * (levels + max(usual, 0)) / 2
    draws = (np.sqrt(spare**2 + 2 * fixed * spread**2) - spare) / (2 * fixed)
    draws[spread == 0] = np.inf
    level, certain = np.unravel_index((draws + np.arange(len(groups))).argmin(), draws.shape)

    # In a small class, it is quicker to mark until too few answers are left to be too many errors.
    until_few = int((_from_each_on(sizes) > allowed).sum())
    if until_few <= certain + draws[level, certain]:
        return Plan.only(groups[:until_few])
    pool, count = certain + np.flatnonzero(lacking[level, certain:]), max(draws[level, certain], 1)
    chances = lacking[level, pool] * np.sqrt(doubt[pool]) / spread[level, certain]
    stakes = np.minimum(lacking[level, pool] / count / chances, _HIGHEST_STAKE)
    return Plan(groups[:certain], count, groups[pool], chances, stakes)


def _from_each_on(values: np.ndarray) -> np.ndarray:
    return values[..., ::-1].cumsum(-1)[..., ::-1]
