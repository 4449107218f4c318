"""The main figures, as tables that fit a terminal of 80 columns."""

from collections.abc import Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from asag.metrics.attacks import ALL
from asag.metrics.classification import MACRO, MICRO
from asag.metrics.database import Row
from asag.metrics.formats import (
    NOT_INDEPENDENT,
    change_interval,
    count,
    decimal,
    f1_interval,
    percent,
    points,
    set_name,
    variant_name,
)
from asag.metrics.selection import Metrics, headline, select, worst_first
from asag.tables import CORRECT, INCORRECT

_WORST_ATTACKS_A_SET = 3


def summary_tables(metrics: Metrics) -> list[Table]:
    tables = (build(metrics) for build in (_grading, _attacks, _random_items, _faithfulness, _plausibility))
    return [table for table in tables if table.row_count]


def _grading(metrics: Metrics) -> Table:
    macros, micros = (select(metrics, "classification", label=label) for label in (MACRO, MICRO))
    lines = [
        [set_name(macro), count(macro["support"]), percent(micro["f1"]), percent(macro["f1"]), f1_interval(macro)]
        for macro, micro in zip(macros, micros, strict=True)
    ]
    return _table("Grading (%)", ["Set", "Answers", "Accuracy", "Macro-F1", "95% interval"], lines, sets=macros)


def _attacks(metrics: Metrics) -> Table:
    effects = headline(select(metrics, "attacks", scope=ALL))
    change = {(set_name(row), variant_name(row), row["label"]): row["change"] for row in effects}
    lines = []
    for name in dict.fromkeys(map(set_name, effects)):
        worst = worst_first([row for row in effects if set_name(row) == name and row["label"] == ALL])
        for place, row in enumerate(worst[:_WORST_ATTACKS_A_SET]):
            attack = variant_name(row)
            by_label = " / ".join(points(change[name, attack, label]) for label in (CORRECT, INCORRECT))
            lines.append(["" if place else name, attack, points(row["change"]), change_interval(row), by_label])
    columns = ["Set", "Attack", "All", "95% interval", "Correct /\nincorrect"]
    return _table("Worst attacks (change in accuracy, points)", columns, lines, names=2, sets=effects)


def _random_items(metrics: Metrics) -> Table:
    items = headline(select(metrics, "random_items"))
    lines = [[set_name(row), variant_name(row), count(row["items"]), percent(row["rejected"])] for row in items]
    return _table("Random items", ["Set", "Attack", "Items", "Rejected (%)"], lines, names=2, sets=items)


def _faithfulness(metrics: Metrics) -> Table:
    lines = [
        [
            variant_name(row) + (" (floor)" if row["floor"] else ""),
            count(row["answers"]),
            decimal(row["faithfulness"], 3),
            count(row["evaluations"]),
            decimal(row["seconds_per_answer"]),
        ]
        for row in select(metrics, "faithfulness")
    ]
    columns = ["Method", "Answers", "Faithfulness", "Evaluations", "Seconds each"]
    return _table("Explainers, most faithful first", columns, lines)


def _plausibility(metrics: Metrics) -> Table:
    named = [(variant_name(row), row) for row in select(metrics, "plausibility")]
    named += [
        (f"{row['first_marker'] or 'unnamed'} against {row['second_marker']}", row)
        for row in select(metrics, "agreement")
    ]
    lines = [
        [name, count(row["answers"]), *(decimal(row[key]) for key in ("mean_iou", "f1_iou_50", "average_precision"))]
        for name, row in named
    ]
    return _table("Plausibility", ["Rationale", "Answers", "Mean IOU", "F1 at IOU 0.5", "Word AP"], lines)


def _table(
    title: str, columns: Sequence[str], lines: Sequence[Sequence[str]], *, names: int = 1, sets: Sequence[Row] = ()
) -> Table:
    """The first `names` columns hold text, which may wrap; the rest hold figures."""
    caption = None if all(row["independent"] for row in sets) else NOT_INDEPENDENT
    table = Table(
        title=title,
        title_justify="left",
        title_style="bold",
        caption=caption,
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
        pad_edge=False,
    )
    for column in columns[:names]:
        table.add_column(column, overflow="fold")
    for column in columns[names:]:
        table.add_column(column, justify="right", no_wrap=True)
    for line in lines:
        # Names come from the user's files, so Rich must not read brackets in them as markup.
        table.add_row(*map(Text, line))
    return table
