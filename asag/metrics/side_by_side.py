"""Any number of graders in one table: accuracy, cheats and faithfulness. `asag compare` tests a difference."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from rich.table import Table

from asag.metrics.classification import MACRO, MICRO
from asag.metrics.formats import UNDEFINED, count, decimal, percent, set_name, share_interval, variant_name
from asag.metrics.printing import text_table
from asag.metrics.selection import Metrics, headline, pooled, select


def side_by_side(graders: Mapping[str, Metrics]) -> Table:
    cells: dict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    for name, metrics in graders.items():
        for part, figures in enumerate((_accuracy, _cheats, _faithfulness, _failures)):
            for figure, value in figures(metrics):
                cells[part, figure][name] = value
    in_order = sorted(cells, key=lambda key: key[0])
    lines = [[key[1], *(cells[key].get(name, UNDEFINED) for name in graders)] for key in in_order]
    sets = [row for metrics in graders.values() for row in headline(select(metrics, "classification"))]
    table = text_table("The graders side by side", ["", *graders], lines, sets=sets)
    for column in table.columns:
        column.no_wrap, column.overflow = False, "fold"
    return table


def _accuracy(metrics: Metrics) -> Iterator[tuple[str, str]]:
    macros, micros = (headline(select(metrics, "classification", label=label)) for label in (MACRO, MICRO))
    for macro, micro in zip(macros, micros, strict=True):
        yield f"Accuracy (%), {set_name(micro)}", percent(micro["f1"])
        yield f"Macro-F1, {set_name(macro)}", f"{percent(macro['f1'])} ({share_interval(macro, 'f1')})"


def _cheats(metrics: Metrics) -> Iterator[tuple[str, str]]:
    found = pooled(metrics, "outcomes", kind="gaming")
    for row in found:
        corpus = f", {row['corpus']}" if len({it["corpus"] for it in found}) > 1 else ""
        before = "" if row["rate_before"] is None else f"{percent(row['rate_before'])} to "
        yield f"Wrong answers accepted (%), {variant_name(row)}{corpus}", before + percent(row["rate"])


def _faithfulness(metrics: Metrics) -> Iterator[tuple[str, str]]:
    for row in sorted(select(metrics, "faithfulness"), key=lambda row: (row["floor"], row["method"])):
        yield f"Faithfulness, {variant_name(row)}", decimal(row["faithfulness"], 3)


def _failures(metrics: Metrics) -> Iterator[tuple[str, str]]:
    yield "Rows that failed", count(sum(row["failed"] for row in select(metrics, "errors")))
