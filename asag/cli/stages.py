"""The commands that read answers and run stages. Each stage's own command is made from its record."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from asag.cli.options import (
    AllowErrors,
    Base,
    Data,
    Format,
    Model,
    Models,
    Out,
    Overwrite,
    Repair,
    Set,
    given_only,
    takes_settings,
)
from asag.cli.results import show_cross_validation, summarise, summarise_together
from asag.errors import InputError, JobError
from asag.pipeline.stages import STAGES

if TYPE_CHECKING:
    from asag.runs.folder import RunFolder


def demo(
    out: Out = "runs/demo",
    model: Model = None,
    settings: Set = None,
    overwrite: Overwrite = False,
    repair: Repair = False,
    allow_errors: AllowErrors = False,
) -> None:
    """Run every stage on the bundled example course."""
    from asag.recipe import parse_assignments

    values = parse_assignments(settings or ())
    _run_recipe(
        "demo",
        out,
        [model] if model else [],
        values,
        Format.TABLE,
        overwrite=overwrite,
        repair=repair,
        allow_errors=allow_errors,
    )


@takes_settings
def run(
    values: dict[str, Any],
    recipe: Annotated[str, Argument(metavar="RECIPE", help="A YAML file, or fast, accurate, semeval and others.")],
    out: Out,
    data: Annotated[str | None, Option("--data", metavar="DATA", help="The answers, if not the recipe's.")] = None,
    models: Models = None,
    output: Annotated[Format, Option("--format", help="table, markdown or latex.")] = Format.TABLE,
    overwrite: Overwrite = False,
    repair: Repair = False,
    allow_errors: AllowErrors = False,
) -> None:
    """Train, grade, explain, attack, evaluate and report."""
    if output in (Format.CSV, Format.JSONL):
        raise InputError(f"--format {output} holds one table. Afterwards, `asag evaluate --table` prints any.")
    values |= given_only({"data.path": data})
    _run_recipe(
        recipe, out, models or [], values, output, overwrite=overwrite, repair=repair, allow_errors=allow_errors
    )


@takes_settings
def harden(
    values: dict[str, Any],
    data: Data,
    out: Out,
    model: Model = None,
    attacks: Annotated[list[str] | None, Option("--attack", help="What to train against. May be repeated.")] = None,
    recipe: Base = None,
    overwrite: Overwrite = False,
) -> None:
    """Train MODEL on the attacks that fool it, into RUN/model. An untrained MODEL is trained first."""
    values |= given_only({"data.path": data, "harden.attacks": attacks}) | {"harden.enabled": True}
    (folder,), _ = _run_stages(["harden"], out, [model] if model else [], recipe, values, overwrite=overwrite)
    print(f"Model: {folder}/model")


def stage_command(name: str) -> Callable[..., None]:
    stage = STAGES[name]

    def command(
        values: dict[str, Any],
        data: Data,
        out: Out,
        models: Models = None,
        recipe: Base = None,
        overwrite: Overwrite = False,
        repair: Repair = False,
        allow_errors: AllowErrors = False,
    ) -> None:
        # Only stages with tasks can serve several graders in one job.
        models = (models or []) if stage.tasks else (models or [])[-1:]
        options = {"overwrite": overwrite, "repair": repair, "allow_errors": allow_errors}
        folders, failure = _run_stages([name], out, models, recipe, values | {"data.path": data}, **options)
        if failure:
            raise JobError(failure)
        for folder in folders:
            if "out_of_fold" in stage.outputs:
                show_cross_validation(folder)
            print(f"{stage.title}: {folder}/{stage.outputs[0]}")

    command.__name__, command.__doc__ = name, stage.summary
    return takes_settings(command, stage.choice)


def _run_recipe(
    recipe: str, out: str, models: list[str], values: dict[str, Any], output: Format, **options: bool
) -> None:
    said: set[str] = set()
    folders, failure = _run_stages(list(STAGES), out, models, recipe, values, said=said, **options)
    if len(folders) > 1:
        summarise_together(folders, output)
    else:
        summarise(folders[0], with_report=True, output=output, said=said)
    if failure:
        raise JobError(failure)


def _run_stages(
    stages: Sequence[str], out: str, models: list[str], recipe: str | None, values: dict[str, Any], **options: Any
) -> tuple[list["RunFolder"], str | None]:
    from asag.pipeline.job import Options, run_stages
    from asag.pipeline.request import order_for
    from asag.runs.folder import RunFolder, run_for_each

    models = list(dict.fromkeys(models))
    runs = run_for_each(RunFolder(out), models) if len(models) > 1 else {next(iter(models), ""): RunFolder(out)}
    orders = [order_for(run, stages, recipe, values | given_only({"model": model})) for model, run in runs.items()]
    return list(runs.values()), run_stages(orders, Options(**options))
