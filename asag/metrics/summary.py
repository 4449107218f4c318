"""The main figures, as tables that fit a terminal of 80 columns."""

from collections.abc import Sequence

import pyarrow as pa
from rich import box
from rich.table import Table
from rich.text import Text

from asag.metrics.classification import MACRO, MICRO
from asag.metrics.formats import (
    FAULTS,
    NOT_INDEPENDENT,
    UNDEFINED,
    count,
    decimal,
    percent,
    points,
    points_interval,
    set_name,
    share_interval,
    variant_name,
)
from asag.metrics.selection import Metrics, headline, select, worst_outcomes
from asag.tables import Row

_WORST_OF_A_KIND = 3


def summary_tables(metrics: Metrics) -> list[Table]:
    attacks = [_outcomes(metrics, kind) for kind in FAULTS]
    grading = [_grading(metrics), _scores(metrics), _calibration(metrics), _review(metrics), _groups(metrics)]
    tables = [*grading, *attacks, blind_table(metrics), _faithfulness(metrics), _plausibility(metrics)]
    return [table for table in (*tables, _errors(metrics)) if table.row_count]


def _errors(metrics: Metrics) -> Table:
    lines = [[row["name"] or row["stage"], row["reason"], count(row["failed"])] for row in select(metrics, "errors")]
    return _table("Failed, and left out of the figures", ["In", "For example", "Answers"], lines, names=2)


def _grading(metrics: Metrics) -> Table:
    macros, micros = (select(metrics, "classification", label=label) for label in (MACRO, MICRO))
    lines = [
        [
            set_name(macro),
            count(macro["support"]),
            percent(micro["f1"]),
            percent(macro["f1"]),
            share_interval(macro, "f1"),
        ]
        for macro, micro in zip(macros, micros, strict=True)
    ]
    return _table("Grading (%)", ["Set", "Answers", "Accuracy", "Macro-F1", "95% interval"], lines, sets=macros)


def _scores(metrics: Metrics) -> Table:
    found = headline(select(metrics, "score_agreement"))
    lines = [
        [
            *(set_name(row), row["pair"], *(decimal(row[name]) for name in ("qwk", "pearson", "rmse"))),
            *(percent(row["exact"]), percent(row["adjacent"])),
        ]
        for row in found
    ]
    columns = ["Set", "Compared", "QWK", "r", "RMSE\n(of max)", "Exact\n(%)", "Adjacent\n(%)"]
    return _table("Agreement with people", columns, lines, names=2, sets=found)


def _calibration(metrics: Metrics) -> Table:
    found = headline(select(metrics, "calibration"))
    lines = [[set_name(row), percent(row["error_before"]), percent(row["error_after"])] for row in found]
    return _table("Calibration error (points)", ["Set", "Raw", "As given"], lines, sets=found)


def _review(metrics: Metrics) -> Table:
    found = headline(select(metrics, "review"))
    lines = [
        [set_name(row), *(percent(row[name]) for name in ("max_error", "share", "error")), share_interval(row, "error")]
        for row in found
    ]
    columns = ["Set", "Error allowed", "Graded", "Wrong", "95% interval"]
    return _table("Graded without a person (%)", columns, lines, sets=found)


def _groups(metrics: Metrics) -> Table:
    found = headline(select(metrics, "fairness", by="group"))
    rates = ("accuracy", "false_accepts", "false_rejects")
    lines = [
        [set_name(row), row["value"], count(row["answers"]), *(percent(row[it]) for it in rates), decimal(row["smd"])]
        for row in found
    ]
    columns = ["Set", "Group", "Answers", "Right", "False\naccepts", "False\nrejects", "SMD"]
    return _table("By group (%)", columns, lines, names=2, sets=found)


def _outcomes(metrics: Metrics, kind: str) -> Table:
    worst = worst_outcomes(metrics, kind)[:_WORST_OF_A_KIND]
    lines = [
        [
            set_name(row),
            variant_name(row),
            percent(row["rate_before"]),
            percent(row["rate"]),
            share_interval(row, "rate"),
        ]
        for row in worst
    ]
    columns = ["Set", "Attack", "Before", "After", "95% interval"]
    if kind in ("harmless", "probe"):
        columns, lines = (
            ["Set", "Attack", "Moved", "95% interval"],
            [[name, attack, *after] for name, attack, _, *after in lines],
        )
    return _table(f"{FAULTS[kind]} (%), worst first", columns, lines, names=2, sets=worst)


def blind_table(metrics: Metrics) -> Table:
    lines = [
        [
            *(variant_name(row), row["predicted"] or UNDEFINED, count(row["grades"])),
            *(percent(row["accepted_by_people"]), share_interval(row, "accepted_by_people")),
        ]
        for row in select(metrics, "blind_grades")
    ]
    return _table("Blind sample", ["Attack", "Model", "Grades", "People accept (%)", "95% interval"], lines, names=2)


def comparison_tables(comparison: pa.Table) -> list[Table]:
    titles = {("macro-f1", None): "Grading (%)", ("gain", "gaming"): "Gaming: points gained over the answer itself"}
    titles |= {("rate", kind): f"{fault} (%)" for kind, fault in FAULTS.items()}
    tables = []
    for key, title in titles.items():
        found = [row for row in comparison.to_pylist() if (row["measure"], row["kind"]) == key]
        lines = [
            [
                _compared_name(row),
                *(count(row["items"]), decimal(row["first"], 1), decimal(row["second"], 1)),
                *(points(row["difference"]), points_interval(row, "difference"), decimal(row["p_value"], 3)),
            ]
            for row in found
        ]
        table = _table(title, ["", "Items", "First", "Second", "Change", "95% interval", "p"], lines)
        if any(row["trained_on"] for row in found):
            table.caption = "* The second grader was trained on this family of attacks."
        if lines:
            tables.append(table)
    return tables


def _compared_name(row: Row) -> str:
    if not row["attack"]:
        return "Macro-F1"
    return f"{variant_name(row)} *" if row["trained_on"] else variant_name(row)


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
