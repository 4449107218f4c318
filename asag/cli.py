"""The `asag` command. Each command imports what it needs, so that `--help` is instant."""

import json
import sys
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from typer import Argument, Option

from asag.errors import InputError

if TYPE_CHECKING:
    from asag.engine.run_folder import RunFolder

app = typer.Typer(
    help="Train a short-answer grader, see why it gives each grade, and find out how it can be fooled.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[str, Argument(metavar="DATA", help="The answers: a table, or a SemEval or SAF zip or folder.")]
Run = Annotated[str, Argument(metavar="RUN", help="A run folder: a path or a URI.")]
Out = Annotated[str, Option("--out", metavar="RUN", help="The run folder to write: a path or a URI.")]
Model = Annotated[str | None, Option("--model", metavar="MODEL", help="A run folder, a model folder or a hub name.")]
Base = Annotated[str | None, Option("--recipe", help="Start from this recipe, not from RUN's last settings.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting. May be repeated.")]
Columns = Annotated[list[str] | None, Option("--column", metavar="NAME=HEADER", help="Which header holds a column.")]
Encoding = Annotated[str | None, Option("--encoding", help="The text encoding of DATA.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Redo this stage and what depends on it.")]


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"


@app.command()
def demo(out: Out = "runs/demo", model: Model = None, settings: Set = None, overwrite: Overwrite = False) -> None:
    """Run every stage on the bundled example course."""
    run("demo", out, model=model, settings=settings, overwrite=overwrite)


@app.command()
def run(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="semeval, saf, willms-pado, exasag, or a YAML file.")],
    out: Out,
    data: Annotated[str | None, Option("--data", metavar="DATA", help="The answers, if not the recipe's.")] = None,
    model: Model = None,
    settings: Set = None,
    columns: Columns = None,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Train, grade, explain, attack, evaluate and report."""
    values = _values(data, settings, columns, encoding) | _given({"model": model})
    folder = _run_stages(("train", "grade", "explain", "attack"), out, recipe, values, overwrite)
    _summarise(folder, with_report=True)


@app.command()
def check(
    data: Data,
    rows: Annotated[bool, Option("--rows", help="Print the answers table as JSON Lines.")] = False,
    settings: Set = None,
    columns: Columns = None,
    encoding: Encoding = None,
) -> None:
    """Say how DATA was understood."""
    from asag.data import describe_answers, read_answers
    from asag.recipe import Recipe

    answers = read_answers(settings=Recipe().with_values(_values(data, settings, columns, encoding)).data)
    if not rows:
        print(describe_answers(answers))
        return
    for batch in answers.to_batches(1024):
        for row in batch.to_pylist():
            print(json.dumps(row))


@app.command()
def train(
    data: Data,
    out: Out,
    model: Model = None,
    recipe: Base = None,
    settings: Set = None,
    columns: Columns = None,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Search seeds, epochs and other settings, and leave the best grader in RUN/model."""
    values = _values(data, settings, columns, encoding) | _given({"model": model})
    print(f"Model: {_run_stages(['train'], out, recipe, values, overwrite)}/model")


@app.command()
def grade(
    data: Data,
    out: Out,
    model: Model = None,
    recipe: Base = None,
    settings: Set = None,
    columns: Columns = None,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Grade every answer."""
    values = _values(data, settings, columns, encoding) | _given({"model": model})
    print(f"Grades: {_run_stages(['grade'], out, recipe, values, overwrite)}/grades")


@app.command()
def explain(
    data: Data,
    out: Out,
    model: Model = None,
    methods: Annotated[list[str] | None, Option("--method", help="May be repeated. Default: ig and shap.")] = None,
    recipe: Base = None,
    settings: Set = None,
    columns: Columns = None,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Score the tokens, words and sentences of each answer, and pick its rationale."""
    values = _values(data, settings, columns, encoding) | _given({"model": model, "explain.methods": methods})
    print(f"Attributions: {_run_stages(['explain'], out, recipe, values, overwrite)}/attributions")


@app.command()
def attack(
    data: Data,
    out: Out,
    model: Model = None,
    attacks: Annotated[list[str] | None, Option("--attack", help="May be repeated. Default: the study's.")] = None,
    recipe: Base = None,
    settings: Set = None,
    columns: Columns = None,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Change the answers in ways that might fool the grader, and grade them again."""
    values = _values(data, settings, columns, encoding) | _given({"model": model, "attack.attacks": attacks})
    print(f"Attack items: {_run_stages(['attack'], out, recipe, values, overwrite)}/attacks")


@app.command()
def evaluate(run: Run) -> None:
    """Print the metrics, and store them in RUN/metrics."""
    from asag.engine.run_folder import RunFolder

    _summarise(RunFolder(run), with_report=False)


@app.command()
def report(run: Run) -> None:
    """Write RUN/report.html."""
    from asag.engine.results import evaluate_run, report_run
    from asag.engine.run_folder import RunFolder

    folder = RunFolder(run)
    print(f"Report: {report_run(folder, evaluate_run(folder))}")


@app.command()
def query(
    run: Run,
    sql: Annotated[str, Argument(metavar="SQL", help="Such as: select predicted, count(*) from grades group by 1")],
    output: Annotated[Format, Option("--format", help="csv and jsonl print every row whole.")] = Format.TABLE,
) -> None:
    """Run DuckDB SQL over the run's tables, by their names."""
    from asag.engine.query import print_query
    from asag.engine.run_folder import RunFolder

    print_query(RunFolder(run), sql, output.value)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _values(
    data: str | None, settings: list[str] | None, columns: list[str] | None, encoding: str | None
) -> dict[str, Any]:
    from asag.recipe import parse_assignments

    headers = {}
    for column in columns or ():
        name, equals, header = column.partition("=")
        if not equals:
            raise InputError(f"--column takes name=header, such as answer=Response, and got {column!r}.")
        headers[f"data.columns.{name}"] = header
    return parse_assignments(settings or ()) | headers | _given({"data.path": data, "data.encoding": encoding})


def _run_stages(
    stages: Sequence[str], out: str, recipe: str | None, values: dict[str, Any], overwrite: bool
) -> "RunFolder":
    from asag.engine.manifest import stage_recipe
    from asag.engine.run_folder import RunFolder
    from asag.recipe import load_recipe

    folder = RunFolder(out)
    given = load_recipe(recipe) if recipe else None
    base = given if given and len(stages) > 1 else stage_recipe(folder, given, to_train="train" in stages)
    chosen = base.with_values(values)
    from asag.engine.flow import run_stages

    run_stages(chosen, folder, stages, overwrite)
    return folder


def _summarise(folder: "RunFolder", with_report: bool) -> None:
    from asag.engine.manifest import read_manifest
    from asag.engine.results import evaluate_run, report_run
    from asag.metrics import summary_tables

    metrics = evaluate_run(folder)
    for table in summary_tables(metrics):
        Console().print(table)
    for caveat in read_manifest(folder).caveats:
        print(caveat)
    print(f"Report: {report_run(folder, metrics)}" if with_report else f"Metrics: {folder}/metrics")


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="asag")
    except InputError as error:
        from asag.data.storage import without_credentials

        print(f"asag: {without_credentials(str(error))}", file=sys.stderr)
        sys.exit(2)
