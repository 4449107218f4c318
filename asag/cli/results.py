"""The commands that read run folders. None starts Ray."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from asag.cli.options import Encoding, Format, Output, Replace, Run
from asag.errors import InputError, unknown_name
from asag.terminal import show, show_table, warn

if TYPE_CHECKING:
    from asag.runs.folder import RunFolder


def evaluate(
    run: Run,
    every_row: Annotated[bool, Option("--all", help="Every set and every attack, not only the main ones.")] = False,
    topics: Annotated[
        list[str] | None, Option("--table", metavar="TOPIC", help="Print this table of RUN/metrics whole instead.")
    ] = None,
    output: Output = Format.TABLE,
) -> None:
    """Print the metrics, and store them in RUN/metrics."""
    from asag.report.query import print_table
    from asag.report.results import evaluate_run
    from asag.runs.folder import RunFolder

    if output in (Format.CSV, Format.JSONL) and len(topics or ()) != 1:
        raise InputError(f"--format {output} holds one table. Name it with --table, such as --table outcomes.")
    if not topics:
        summarise(RunFolder(run), with_report=False, every_row=every_row, output=output)
        return
    metrics = evaluate_run(RunFolder(run))
    for topic in topics:
        if topic not in metrics:
            raise unknown_name("table", topic, metrics)
        print_table(metrics[topic], output.value)


def report(run: Run, names: Annotated[bool, Option("--names", help="Show who wrote each answer.")] = False) -> None:
    """Write RUN/report.html."""
    from asag.report.results import evaluate_run, report_run
    from asag.runs.folder import RunFolder

    folder = RunFolder(run)
    print(f"Report: {report_run(folder, evaluate_run(folder), names)}")


def query(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Several runs are read together, with a `run` column.")],
    sql: Annotated[str, Argument(metavar="SQL", help="Such as: select predicted, count(*) from grades group by 1")],
    output: Output = Format.TABLE,
) -> None:
    """Run DuckDB SQL over the run's tables, by their names."""
    from asag.report.query import print_query
    from asag.runs.folder import RunFolder

    print_query([RunFolder(run) for run in runs], sql, output.value)


def compare(
    first: Run,
    second: Run,
    splits: Annotated[list[str] | None, Option("--split", help="May be repeated. Default: every test set.")] = None,
    output: Output = Format.TABLE,
) -> None:
    """Show two graders side by side on the answers and attack items that their runs share, with a paired test."""
    from asag.metrics.printing import print_tables
    from asag.metrics.summary import comparison_tables
    from asag.report.query import print_table
    from asag.report.results import compare_runs
    from asag.runs.folder import RunFolder

    comparison = compare_runs(RunFolder(first), RunFolder(second), splits or ())
    if output in (Format.CSV, Format.JSONL):
        print_table(comparison, output.value)
    else:
        print_tables(comparison_tables(comparison), output.value)


def export_blind(
    run: Run,
    sheet: Annotated[str, Option("--to", metavar="FILE", help="The .xlsx or .csv file to write.")],
    size: Annotated[int, Option("--size", min=1, help="Attack items. Half as many real answers are mixed in.")] = 50,
    seed: Annotated[int, Option("--seed", help="Another seed draws another sample.")] = 0,
    overwrite: Replace = False,
) -> None:
    """Write a sample of the attack items that were accepted, for people to grade without knowing what they are."""
    from asag.exam.gradebook.blind import export_sample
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
    from asag.exam.gradebook.blind import import_grades
    from asag.metrics.summary import blind_table
    from asag.report.results import evaluate_run
    from asag.runs.folder import RunFolder

    folder = RunFolder(run)
    graded, blank = import_grades(folder, sheet, marker, encoding)
    print(f"Read {graded} grades. {blank} rows have none yet.")
    show_table(blind_table(evaluate_run(folder)))


def summarise(
    folder: "RunFolder",
    with_report: bool,
    every_row: bool = False,
    output: Format = Format.TABLE,
    said: Collection[str] = (),
) -> None:
    """Leaves out the notes that the job has `said` already."""
    from asag.metrics import summary_tables
    from asag.metrics.marking import marking_notes
    from asag.metrics.printing import print_tables
    from asag.metrics.selection import select
    from asag.metrics.studies import STUDIES
    from asag.report.results import evaluate_run, report_run
    from asag.review.notes import bound_notes
    from asag.runs.manifest import read_manifest

    metrics, manifest = evaluate_run(folder), read_manifest(folder)
    tables, study = summary_tables(metrics, every_row), manifest.settings.get("study")
    print_tables(tables + (STUDIES[study](metrics) if study else []), output.value)
    notes = [note for progress in select(metrics, "marking") for note in marking_notes(progress)]
    if not tables and "marking" not in metrics:
        notes.append("There are no figures. Accuracy needs answers that have a label and were graded by `asag grade`.")
    notes += [it for it in (*bound_notes(select(metrics, "thresholds")), *manifest.caveats) if it not in said]
    notes.append(f"Report: {report_run(folder, metrics)}" if with_report else f"Metrics: {folder}/metrics")
    # Markdown and LaTeX are meant for a file, which should hold the tables alone.
    (show if output is Format.TABLE else warn)(*notes)


def summarise_together(folders: Sequence["RunFolder"], output: Format) -> None:
    from asag.metrics.printing import print_tables
    from asag.metrics.side_by_side import side_by_side
    from asag.report.results import evaluate_run, report_run
    from asag.runs.manifest import read_manifest

    metrics = {folder: evaluate_run(folder) for folder in folders}
    print_tables([side_by_side({it.root.rpartition("/")[2]: metrics[it] for it in folders})], output.value)
    for folder in folders:
        notes = [f"Report: {report_run(folder, metrics[folder])}", *read_manifest(folder).caveats]
        (show if output is Format.TABLE else warn)("\n  ".join(notes))


def show_cross_validation(folder: "RunFolder") -> None:
    from asag.metrics.printing import print_tables
    from asag.metrics.summary import cross_validation_tables
    from asag.report.results import evaluate_run

    if folder.files("out_of_fold"):
        print_tables(cross_validation_tables(evaluate_run(folder)))
