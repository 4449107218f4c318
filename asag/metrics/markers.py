"""How well people agree on the answers that two of them marked, each without seeing the other's mark."""

from collections.abc import Sequence

import numpy as np

from asag.data.records import counted
from asag.tables import Row

FEWEST_PAIRS = 10
_DRAWS, _TAILS = 1000, (0.025, 0.975)
# Ten agreements in ten do not prove a kappa of 1. So each interval allows for half an answer of each of these kinds.
_UNSEEN_PAIRS, _WEIGHT_OF_EACH = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), 0.5


def marker_agreement(pairs: Sequence[Row]) -> list[Row]:
    """A row for all markers, whose `marker` is None, and one for each. Too few pairs give none.

    Kappa is weighted by the squared gap in credit, which for two grades is Cohen's. Strictness is how much less credit
    the marker gave than the other did. The 95% intervals are from a Bayesian bootstrap.
    """
    sides: dict[str | None, list[tuple[float, float]]] = {None: []}
    for pair in pairs:
        credits = pair["first_credit"], pair["second_credit"]
        for marker, own in ((None, credits), (pair["first"], credits), (pair["second"], credits[::-1])):
            sides.setdefault(marker, []).append(own)
    return [_figures(marker, np.array(own)) for marker, own in sides.items() if len(own) >= FEWEST_PAIRS]


def _figures(marker: str | None, credits: np.ndarray) -> Row:
    counts = np.r_[np.ones(len(credits)), [_WEIGHT_OF_EACH] * len(_UNSEEN_PAIRS)]
    as_seen = (counts == 1) / len(credits)
    weights = np.vstack([as_seen, np.random.default_rng(0).dirichlet(counts, _DRAWS)])
    own, other = np.vstack([credits, _UNSEEN_PAIRS]).T
    by_chance = weights @ (own**2 + other**2) - 2 * (weights @ own) * (weights @ other)
    kappa = 1 - weights @ (own - other) ** 2 / np.where(by_chance > 1e-12, by_chance, np.nan)
    figures: Row = {"marker": marker, "answers": len(credits)}
    for name, (value, *drawn) in {"kappa": kappa, "strictness": weights @ (other - own)}.items():
        low, high = np.quantile(drawn, _TAILS)
        found = float(value), float(min(low, value)), float(max(high, value))
        is_known = not np.isnan(value) and (name == "kappa" or marker is not None)
        figures |= dict(zip((name, f"{name}_low", f"{name}_high"), found if is_known else [None] * 3, strict=True))
    return figures


def agreement_notes(pairs: Sequence[Row]) -> list[str]:
    if not (found := marker_agreement(pairs)):
        return (
            [f"Marked twice: {counted(len(pairs), 'answer')}. Agreement is shown from {FEWEST_PAIRS}."] if pairs else []
        )
    (everyone, *markers), notes = found, [f"Marked twice: {counted(len(pairs), 'answer')}."]
    if everyone["kappa"] is None:
        notes[0] += " All got the same mark, so there is no kappa."
    else:
        notes[0] += " Kappa is {kappa:.2f} (95% interval: {kappa_low:.2f} to {kappa_high:.2f}).".format(**everyone)
    strictness = "Strictness of {marker}: {strictness:+.2f} ({strictness_low:+.2f} to {strictness_high:+.2f})."
    meaning = "Strictness is the share of the points by which a marker gave less than the other."
    return notes + [strictness.format(**it) for it in markers] + [meaning] * bool(markers)
