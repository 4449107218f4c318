"""The attack figures in the study's shape: attacks as rows, evaluation sets as columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from asag.metrics.attacks import ALL
from asag.metrics.database import Row
from asag.metrics.formats import set_name, variant_name
from asag.metrics.selection import Metrics, headline, select, worst_first


@dataclass(frozen=True)
class Grid:
    attacks: list[str]
    sets: list[str]
    independent: bool
    cells: dict[tuple[str, ...], Row]

    def before(self, name: str, label: str) -> list[float | None]:
        """A set's accuracies before the attacks, lowest first. They differ when attacks ran on different answers."""
        cells = (self.cells.get((attack, name, label, ALL)) for attack in self.attacks)
        return sorted(cell["accuracy_before"] for cell in cells if cell and cell["items"]) or [None]


def attack_grid(metrics: Metrics) -> Grid | None:
    """Cells are keyed by attack, set, label and scope. The attack with the largest loss on a test set is first."""
    effects = select(metrics, "attacks")
    worst = worst_first(headline(select(metrics, "attacks", label=ALL, scope=ALL)))
    return _grid(effects, [*worst, *effects], "label", "scope")


def random_item_grid(metrics: Metrics) -> Grid | None:
    """Cells are keyed by attack and set. The shortest items are first."""
    items = select(metrics, "random_items")
    return _grid(items, items)


def _grid(figures: Sequence[Row], order: Sequence[Row], *keys: str) -> Grid | None:
    if not figures:
        return None
    return Grid(
        attacks=list(dict.fromkeys(map(variant_name, order))),
        sets=list(dict.fromkeys(map(set_name, figures))),
        independent=all(row["independent"] for row in figures),
        cells={(variant_name(row), set_name(row), *(row[key] for key in keys)): row for row in figures},
    )
