"""Figures with bootstrap intervals that resample questions, since answers to one question succeed and fail together.

An undefined figure is NaN inside arrays and None outside them, and never an error.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
from scipy import special

TAILS = (0.025, 0.975)
_WEIGHTS_AT_ONCE = 2_000_000


def question_interval(
    counts: np.ndarray,
    statistic: Callable[[np.ndarray], np.ndarray],
    *,
    level: float = 0.95,
    draws: int = 2000,
    seed: int = 0,
) -> tuple[float | None, float | None]:
    """The percentile interval of `statistic`, or two Nones when fewer than two questions have any count.

    `counts` has one question along its first axis. `statistic` gets the summed counts of each draw in the same
    shape, and gives one figure a draw, NaN where undefined. Counts that share a row are drawn together, so the
    interval of a difference between them is paired.
    """
    flat = counts.reshape(len(counts), int(np.prod(counts.shape[1:]))).astype(float)
    flat = flat[flat.any(axis=1)]
    questions = len(flat)
    if questions < 2:
        return None, None
    generator = np.random.default_rng(seed)
    step = max(1, _WEIGHTS_AT_ONCE // questions)
    totals = np.concatenate(
        [_weights(generator, min(step, draws - done), questions) @ flat for done in range(0, draws, step)]
    )
    figures = statistic(totals.reshape(draws, *counts.shape[1:]))
    figures = figures[~np.isnan(figures)]
    if not figures.size:
        return None, None
    low, high = np.quantile(figures, [(1 - level) / 2, (1 + level) / 2])
    return or_none(low), or_none(high)


def figure_with_interval(
    name: str, counts: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray]
) -> dict[str, float | None]:
    low, high = question_interval(counts, statistic)
    return {name: or_none(statistic(counts.sum(axis=0))), f"{name}_low": low, f"{name}_high": high}


def mean_with_interval(
    name: str, totals: np.ndarray, counts: np.ndarray, by_answer: np.ndarray
) -> dict[str, float | None]:
    """`totals` and `counts` are by question, and `by_answer` is the interval if answers were independent.

    Resampling needs several questions, and claims certainty where all their answers agree. So the wider one counts.
    """
    sums = np.stack([totals, counts], axis=1)
    ends = [*by_answer, *(end for end in question_interval(sums, lambda drawn: ratio(*drawn.T)) if end is not None)]
    figure = or_none(ratio(*sums.sum(axis=0)))
    return {name: figure, f"{name}_low": or_none(np.min(ends)), f"{name}_high": or_none(np.max(ends))}


def rate_with_interval(name: str, hits: np.ndarray, counts: np.ndarray) -> dict[str, float | None]:
    """With Wilson's interval for independent answers."""
    count, total, z = hits.sum(), counts.sum(), special.ndtri(TAILS)
    wilson = (count + z**2 / 2 + z * np.sqrt(ratio(count * (total - count), total) + z**2 / 4)) / (total + z**2)
    return mean_with_interval(name, hits, counts, wilson.clip(0, 1))


def gain_with_interval(name: str, gained: np.ndarray, lost: np.ndarray, pairs: np.ndarray) -> dict[str, float | None]:
    """The change of a rate in points, with Bonett and Price's interval for independent pairs."""
    size = pairs.sum() + 2 if pairs.any() else np.nan
    up, down = (gained.sum() + 1) / size, (lost.sum() + 1) / size
    ends = up - down + special.ndtri(TAILS) * np.sqrt((up + down - (up - down) ** 2) / size)
    return mean_with_interval(name, 100 * (gained - lost), pairs, 100 * ends.clip(-1, 1))


def values_with_interval(
    name: str, values: Sequence[float | None], questions: Sequence[str | None], limits: tuple[float, float]
) -> dict[str, float | None]:
    """The mean of the answers' values that are defined. No value lies outside `limits`."""
    given = np.array(values, dtype=float)
    defined = ~np.isnan(given)
    _, question = np.unique(np.array(questions, dtype=str)[defined], return_inverse=True)
    kept = given[defined]
    by_answer = student_interval(kept.sum(), len(kept), kept @ kept).clip(*limits)
    return mean_with_interval(name, np.bincount(question, kept), np.bincount(question), by_answer)


def student_interval(total: float, count: float, squares: float) -> np.ndarray:
    """Of a mean. It says nothing where every value is the same."""
    if count < 2 or (variance := (squares - total**2 / count) / (count - 1)) < 1e-12:
        return np.full(2, np.nan)
    return total / count + special.stdtrit(count - 1, TAILS) * np.sqrt(variance / count)


def interval_fields(*names: str) -> list[tuple[str, pa.DataType]]:
    return [(f"{name}{end}", pa.float64()) for name in names for end in ("", "_low", "_high")]


def swap_test(counts: np.ndarray, difference: Callable[[np.ndarray], np.ndarray], draws: int = 9999) -> float | None:
    """The two-sided p-value of a permutation test that swaps two graders' results on whole questions.

    `counts` has the questions along its first axis, and the two graders along its second.
    """
    totals = counts.sum(axis=0)
    if np.isnan(observed := difference(totals)):
        return None
    generator = np.random.default_rng(0)
    moved = (counts[:, ::-1] - counts).reshape(len(counts), -1).astype(float)
    step = max(1, _WEIGHTS_AT_ONCE // len(counts))
    swaps = (generator.integers(2, size=(min(step, draws - done), len(counts))) for done in range(0, draws, step))
    figures = difference(totals + np.concatenate([swap @ moved for swap in swaps]).reshape(draws, *totals.shape))
    return (1 + np.count_nonzero(np.abs(figures) >= abs(observed) - 1e-9)) / (1 + draws)


def _weights(generator: np.random.Generator, draws: int, questions: int) -> np.ndarray:
    """How often each draw picks each question. Counting picks is several times faster than `multinomial`."""
    picks = generator.integers(questions, size=(draws, questions)) + questions * np.arange(draws)[:, None]
    return np.bincount(picks.ravel(), minlength=draws * questions).reshape(draws, questions).astype(float)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator == 0, np.nan, denominator)


def or_none(value: float | np.ndarray) -> float | None:
    return None if np.isnan(value) else float(value)
