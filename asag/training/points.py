"""The points of a search: the values of its searched settings, one set for each trial and no two alike."""

import itertools
import math
from collections.abc import Sequence
from random import Random
from typing import Any

from asag.draws import random_for
from asag.training.settings import Range, TrainSettings, is_whole_number, searched_names

Point = dict[str, Any]

# With this many draws for each point that is wanted, a space that gives too few has no more.
_DRAWS_A_POINT = 1000


def choose_points(space: dict[str, Any], train: TrainSettings, stored: Sequence[Point] = ()) -> list[Point]:
    """A grid draws its ranges anew in each cell, and any other search is one cell. `stored` trials are kept."""
    searched = {name: space[name] for name in searched_names(space)}
    grid = {name: given for name, given in searched.items() if train.search == "grid" and isinstance(given, list)}
    earlier = [{name: values[name] for name in searched} for values in stored if values.keys() >= searched.keys()]
    by_cell = []
    for values in itertools.product(*grid.values()):
        cell = dict(zip(grid, values, strict=True))
        in_cell = [point for point in earlier if point | cell == point]
        by_cell.append(_distinct_points(searched, cell, in_cell, train.samples))
    # Every cell gets its first trial before any gets its second, in case the time budget runs out.
    return [point for turn in itertools.zip_longest(*by_cell) for point in turn if point is not None]


def _distinct_points(searched: dict[str, Any], cell: Point, earlier: list[Point], wanted: int) -> list[Point]:
    if cell.keys() == searched.keys():
        return [cell]
    draws = random_for("points", cell)
    drawn = ({name: _draw(name, searched[name], draws) for name in searched} | cell for _ in itertools.count())
    points: dict[tuple[Any, ...], Point] = {}
    for point in itertools.chain(earlier, itertools.islice(drawn, _DRAWS_A_POINT * wanted)):
        points[tuple(point.values())] = point
        if len(points) == wanted:
            break
    return list(points.values())


def _draw(name: str, given: list[Any] | Range, draws: Random) -> Any:
    if isinstance(given, list):
        return draws.choice(given)
    whole = is_whole_number(name)
    low, high = given.min, given.max + 1 if whole else given.max
    value = low * (high / low) ** draws.random() if given.log else draws.uniform(low, high)
    return math.floor(min(value, given.max)) if whole else min(value, given.max)
