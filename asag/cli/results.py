"""The commands that read run folders. None starts Ray."""

from typing import TYPE_CHECKING, Annotated

from rich.console import Console
from typer import Argument, Option

from asag.cli.options import Encoding, Format, Output, Replace, Run

if TYPE_CHECKING:
    from asag.runs.folder import RunFolder


def evaluate(run: Run) -> None:
    """Print the metrics, and store them in RUN/metrics."""
    from asag.runs.folder import RunFolder

    summarise(RunFolder(run), with_report=False)


def report(run: Run, names: Annotated[bool, Option("--names", help="Show who wrote each answer.")] = False) -> None:
    """Write RUN/report.html."""
    from asag.runs.folder import RunFolder
    from asag.runs.results import evaluate_run, report_run

    folder = RunFolder(run)
    print(f"Report: {report_run(folder, evaluate_run(folder), names)}")


def query(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Several runs are read together, with a `run` column.")],
    sql: Annotated[str, Argument(metavar="SQL", help="Such as: select predicted, count(*) from grades group by 1")],
    output: Output = Format.TABLE,
) -> None:
    """Run DuckDB SQL over the run's tables, by their names."""
    from asag.runs.folder import RunFolder
    from asag.runs.query import print_query

    print_query([RunFolder(run) for run in runs], sql, output.value)


def compare(
    first: Run,
    second: Run,
    splits: Annotated[list[str] | None, Option("--split", help="May be repeated. Default: every test set.")] = None,
    output: Output = Format.TABLE,
) -> None:
    """Show two graders side by side on the answers and attack items that their runs share, with a paired test."""
    from asag.metrics.summary import comparison_tables
    from asag.runs.folder import RunFolder
    from asag.runs.query import print_table
    from asag.runs.results import compare_runs

    comparison = compare_runs(RunFolder(first), RunFolder(second), splits or ())
    if output is not Format.TABLE:
        print_table(comparison, output.value)
        return
    for table in comparison_tables(comparison):
        Console().print(table)


def export_blind(
    run: Run,
    sheet: Annotated[str, Option("--to", metavar="FILE", help="The .xlsx or .csv file to write.")],
    size: Annotated[int, Option("--size", min=1, help="Attack items. Half as many real answers are mixed in.")] = 50,
    seed: Annotated[int, Option("--seed", help="Another seed draws another sample.")] = 0,
    overwrite: Replace = False,
) -> None:
    """Write a sample of the attack items that were accepted, for people to grade without knowing what they are."""
    from asag.gradebook.blind import export_sample
    from asag.runs.folder import RunFolder

    count = export_sample(RunFolder(run), sheet, size, seed, overwrite)
    print(f"Wrote {count} rows to {sheet}. Fill in `label` with correct or incorrect, then run `asag import-blind`.")


def import_blind(
    run: Run,
    sheet: Annotated[str, Argument(metavar="FILE", help="A sheet from export-blind, with its labels filled in.")],
    marker: Annotated[str, Option("--marker", help="Who graded it, if several people grade.")] = "marker",
    encoding: Encoding = None,
) -> None:
    """Read people's grades of a blind sample, and compare them with the model's."""
    from asag.gradebook.blind import import_grades
    from asag.metrics.summary import blind_table
    from asag.runs.folder import RunFolder
    from asag.runs.results import evaluate_run

    folder = RunFolder(run)
    graded, blank = import_grades(folder, sheet, marker, encoding)
    print(f"Read {graded} grades. {blank} rows have none yet.")
    Console().print(blind_table(evaluate_run(folder)))


def summarise(folder: "RunFolder", with_report: bool) -> None:
    from asag.metrics import summary_tables
    from asag.metrics.marking import marking_notes
    from asag.metrics.selection import select
    from asag.review.notes import review_notes
    from asag.runs.manifest import read_manifest
    from asag.runs.results import evaluate_run, report_run

    metrics = evaluate_run(folder)
    tables = summary_tables(metrics)
    for table in tables:
        Console().print(table)
    for progress in select(metrics, "marking"):
        print(*marking_notes(progress), sep="\n")
    if not tables and "marking" not in metrics:
        print("There are no figures. Accuracy needs answers that have a label and were graded by `asag grade`.")
    for caveat in [*review_notes(select(metrics, "thresholds")), *read_manifest(folder).caveats]:
        print(caveat)
    print(f"Report: {report_run(folder, metrics)}" if with_report else f"Metrics: {folder}/metrics")
