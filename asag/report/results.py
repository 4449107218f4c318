"""Evaluating and reporting a run folder. Neither needs Ray or the model."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from asag.metrics import compare, evaluate
from asag.report import render_report
from asag.runs.folder import RunFolder
from asag.runs.manifest import Manifest, read_manifest
from asag.tables import TIMINGS
from asag.text import TextSettings, require_text_tools

REPORT = "report.html"
_TIMED = ("grades", "attributions", "attacks")


def evaluate_run(run: RunFolder) -> dict[str, pa.Table]:
    explained = read_manifest(run).stages.get("explain")
    used = explained.settings if explained else {}
    text = TextSettings.checked({key.removeprefix("text."): used[key] for key in used if key.startswith("text.")})
    tables = run_tables(run)
    if "attributions" in tables:
        require_text_tools(text)
    metrics = evaluate(tables, text)
    names = {f"metrics/{topic}.parquet": table for topic, table in metrics.items()}
    for name, table in names.items():
        run.write_table(name, table)
    for outdated in set(run.files("metrics")) - set(names):
        run.remove(outdated)
    return metrics


def report_run(run: RunFolder, metrics: dict[str, pa.Table], names: bool = False) -> str:
    """Writes the page and returns where it is."""
    manifest = read_manifest(run)
    about = {
        "title": manifest.settings["title"] or run.root.rpartition("/")[2],
        "names": names,
        "note": manifest.note,
        "model": manifest.model.source if manifest.model else manifest.settings["model"],
        "trained": manifest.marked or bool(manifest.model and manifest.model.trained),
        "settings": _settings_used(manifest),
        "versions": manifest.versions,
        "sentences": {name: it for record in manifest.stages.values() for name, it in record.about.items()},
    }
    run.write_bytes(REPORT, render_report(run_tables(run), metrics, about).encode())
    return f"{run}/{REPORT}"


def _settings_used(manifest: Manifest) -> dict[str, Any]:
    """The training settings of a run that only graded would pass for those of its grader."""
    unused = {"train", "explain", "attack"} - set(manifest.stages)
    if "train" in unused or not manifest.settings["harden"]["enabled"]:
        unused.add("harden")
    return {name: value for name, value in manifest.settings.items() if name not in unused}


def compare_runs(first: RunFolder, second: RunFolder, splits: Sequence[str]) -> pa.Table:
    for run in (first, second):
        read_manifest(run)
    return compare(first.datasets(), second.datasets(), splits)


def run_tables(run: RunFolder) -> dict[str, Any]:
    shards = [{key: receipt[key] for key in TIMINGS.names} for table in _TIMED for receipt in run.receipts(table)]
    timings = pa.Table.from_pylist(shards, TIMINGS).group_by(["stage", "name", "variant"])
    totals = timings.aggregate([("rows", "sum"), ("seconds", "sum")]).rename_columns(TIMINGS.names)
    return run.datasets() | {"timings": totals}
