"""Arithmetic in which an undefined figure is NaN inside arrays and None outside them, and never an error."""

from collections.abc import Iterable
from statistics import fmean

import numpy as np


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator == 0, np.nan, denominator)


def or_none(value: float | np.ndarray) -> float | None:
    return None if np.isnan(value) else float(value)


def mean_of_defined(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None
