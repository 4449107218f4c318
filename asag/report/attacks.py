"""The attack figures: by kind, and in the study's shape, with attacks as rows and evaluation sets as columns."""

from dataclasses import dataclass

from asag.metrics.attacks import ALL
from asag.metrics.formats import FAULTS, set_name, variant_name
from asag.metrics.selection import Metrics, headline, select, worst_first, worst_outcomes
from asag.tables import Row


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


@dataclass(frozen=True)
class OutcomeGroup:
    kind: str
    title: str
    rows: list[Row]


def outcome_groups(metrics: Metrics) -> list[OutcomeGroup]:
    groups = (OutcomeGroup(kind, title, worst_outcomes(metrics, kind)) for kind, title in FAULTS.items())
    return [group for group in groups if group.rows]


def attack_grid(metrics: Metrics, best_label: str) -> Grid | None:
    """Cells are keyed by attack, set, label and scope. The attack with the largest loss on a test set is first.

    An attack that runs on wrong answers alone has no accuracy to set beside the others'.
    """
    on_both = {variant_name(row) for row in select(metrics, "attacks", label=best_label, scope=ALL) if row["items"]}
    effects = [row for row in select(metrics, "attacks") if variant_name(row) in on_both]
    if not effects:
        return None
    worst = worst_first(headline([row for row in effects if row["label"] == row["scope"] == ALL]))
    return Grid(
        attacks=list(dict.fromkeys(map(variant_name, [*worst, *effects]))),
        sets=list(dict.fromkeys(map(set_name, effects))),
        independent=all(row["independent"] for row in effects),
        cells={(variant_name(row), set_name(row), row["label"], row["scope"]): row for row in effects},
    )
