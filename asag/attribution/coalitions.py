"""Which coalitions to score in a game of so many players, and what each tells of the Shapley values.

Shapley values depend only on half the gap in worth between a coalition and its complement, so coalitions go in pairs.
With a pair written as a sign for each player, that half gap is taken to be a sum of one effect for each player, plus
joint effects that are drawn from a Gaussian process. None of this depends on the answer, so it is worked out once.
"""

import math
import warnings
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shap

# The joint effects' variances, all chosen on training answers. Those that follow a coalition's size are in full force
# from `_MANY_PLAYERS` on, and fade in shorter answers.
_OF_ANY_FEW_PLAYERS, _OF_A_PLAYER_WITH_SIZE, _OF_SIZE_ALONE, _MANY_PLAYERS = 1.5, 30.0, (0.5, 0.25, 0.08), 35
# The joint effects' variance beside the players' own, as pairs are chosen.
_USUAL_JOINT_SHARE = 0.15
_ROUNDING_NOISE = 1e-3
_SPARE_CANDIDATES = 300


class Design(NamedTuple):
    """`signs` is [pairs, players], the most telling pair first, after that of everyone and no one.

    The rest are the joint effects' covariances: `among` the pairs, of pairs `with_values`, and `of_a_value`.
    A design that `is_exact` holds every pair. It needs no assumption, and `with_values` are then the weights.
    """

    signs: np.ndarray
    among: np.ndarray
    with_values: np.ndarray
    of_a_value: float
    is_exact: bool = False


@lru_cache(maxsize=512)
def design_for(players: int, pairs: int, seed: int) -> Design:
    if math.log2(pairs) >= players - 1:
        return _exact(players)
    signs = _candidates(players, pairs + _SPARE_CANDIDATES, np.random.default_rng(seed % 2**32))
    among, with_values, of_a_value = _joint_effects(signs)
    share = _USUAL_JOINT_SHARE * players
    chosen = _most_telling(signs @ signs.T + share * among, 2 * signs + share * with_values, pairs)
    return Design(signs[chosen], among[np.ix_(chosen, chosen)], with_values[chosen], of_a_value)


def _every_pair(players: int) -> np.ndarray:
    return 1.0 - 2 * (np.arange(2 ** (players - 1))[:, None] >> np.arange(players) & 1)


def _exact(players: int) -> Design:
    """Kernel SHAP is linear in the worths. So shap, asked about each pair alone, gives that pair's weights."""
    signs = _every_pair(players)

    def each_pair_alone(coalitions: np.ndarray) -> np.ndarray:
        return np.trunc((2 * coalitions - 1) @ signs.T / players)

    with warnings.catch_warnings(action="ignore"):
        explainer = shap.KernelExplainer(each_pair_alone, np.zeros((1, players)))
        weights = explainer.shap_values(np.ones(players), nsamples=2**players, l1_reg=False, silent=True)
    return Design(signs, np.eye(len(signs)), weights.reshape(players, -1).T, 0.0, is_exact=True)


def _candidates(players: int, count: int, draws: np.random.Generator) -> np.ndarray:
    """Every size is as likely, which is sampling by leverage scores."""
    if math.log2(2 * count) >= players - 1:
        every = _every_pair(players)
        return np.vstack([every[:1], draws.permutation(every[1:])])
    sizes = np.r_[players, draws.integers(1, players, 2 * count)]
    signs = np.where(draws.random((len(sizes), players)).argsort(1) < sizes[:, None], 1.0, -1.0)
    _, distinct = np.unique(np.packbits(signs == signs[:, :1], axis=1), axis=0, return_index=True)
    return signs[np.sort(distinct)[:count]]


def _joint_effects(signs: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    among, with_values, of_a_value = _of_any_few_players(signs)
    players, size = signs.shape[1], signs.mean(1, keepdims=True)
    strength = min(players / _MANY_PLAYERS, 1) ** 2

    # A word may count for more, or for less, where most of the answer is there or gone: its sign times this curve.
    curved, variance = signs * (size**2 - 1 / 3), strength * _OF_A_PLAYER_WITH_SIZE / players
    own = 2 / players + 2 / 3 * ((players - 1) * (players - 2) / players**2 - 1)
    others = (4 / 3 - own) / (players - 1)
    among += variance * curved @ curved.T
    with_values += variance * ((own - others) * curved + others * curved.sum(1, keepdims=True))
    of_a_value += variance * (own**2 + (players - 1) * others**2)

    # The number of masks has an effect too, whichever words they hide, and the players share it evenly.
    turns, variances = np.pi / 2 * np.arange(1, 1 + len(_OF_SIZE_ALONE)), strength * np.array(_OF_SIZE_ALONE)
    waves, values = np.sin(size * turns), 2 * np.sin(turns) / players
    among += waves * variances @ waves.T + _ROUNDING_NOISE * np.eye(len(signs))
    return among, with_values + (waves @ (variances * values))[:, None], of_a_value + variances @ values**2


def _of_any_few_players(signs: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Each set of three, five or more players has an effect, the product of their signs. Larger sets have less."""
    players = signs.shape[1]
    decay = min(_OF_ANY_FEW_PLAYERS / players, 0.5)
    agreeing = np.arange(players + 1)
    products = (1 + decay) ** agreeing * (1 - decay) ** (players - agreeing)
    by_agreement = (products - products[::-1]) / 2 - decay * (2 * agreeing - players)
    among = by_agreement[((signs @ signs.T + players) / 2).astype(int)]

    # Owen's integral for the Shapley value of a product.
    places, weights = np.polynomial.legendre.leggauss(8)
    present, faded = (signs > 0).sum(1, keepdims=True), decay * places
    whole = weights * (1 + faded) ** present * (1 - faded) ** (players - present)
    of_others = np.where(signs > 0, *((whole / (1 + side * faded)).sum(1, keepdims=True) for side in (1, -1)))
    of_a_value = sum(math.comb(players - 1, size - 1) * decay**size * (2 / size) ** 2 for size in range(3, 16, 2))
    total = by_agreement[-1]
    return among / total, decay * signs * (of_others - 2) / total, of_a_value / total


def _most_telling(among: np.ndarray, with_values: np.ndarray, count: int) -> list[int]:
    """One at a time, the pair that takes most from the variance of the values, given those before it."""
    chosen: list[int] = []
    factors, left = np.zeros((count, len(among))), among.diagonal().copy()
    # Many pairs are worth the same, and a machine's rounding must not choose among them.
    favour = 1 - 1e-6 * np.arange(len(among))
    for step in range(count):
        gains = np.square(with_values).sum(1) / left.clip(min=1e-9) * favour
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()) if step else 0)
        factors[step] = (among[best] - factors[:step, best] @ factors[:step]) / np.sqrt(left[best])
        with_values = with_values - np.outer(factors[step], with_values[best] / np.sqrt(left[best]))
        left -= factors[step] ** 2
    return chosen
