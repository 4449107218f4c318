"""The commands that read answers and run stages."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from asag.cli.options import Base, Data, Model, Out, Overwrite, Set, given_only, takes_settings
from asag.cli.results import summarise

if TYPE_CHECKING:
    from asag.runs.folder import RunFolder

_EVERY_STAGE = ("train", "grade", "explain", "attack")


def demo(out: Out = "runs/demo", model: Model = None, settings: Set = None, overwrite: Overwrite = False) -> None:
    """Run every stage on the bundled example course."""
    from asag.recipe import parse_assignments

    values = parse_assignments(settings or ()) | given_only({"model": model})
    summarise(_run_stages(_EVERY_STAGE, out, "demo", values, overwrite), with_report=True)


@takes_settings
def run(
    values: dict[str, Any],
    recipe: Annotated[
        str, Argument(metavar="RECIPE", help="A YAML file, or fast, accurate, quiz, semeval and others.")
    ],
    out: Out,
    data: Annotated[str | None, Option("--data", metavar="DATA", help="The answers, if not the recipe's.")] = None,
    model: Model = None,
    overwrite: Overwrite = False,
) -> None:
    """Train, grade, explain, attack, evaluate and report."""
    values |= given_only({"data.path": data, "model": model})
    summarise(_run_stages(_EVERY_STAGE, out, recipe, values, overwrite), with_report=True)


@takes_settings
def train(
    values: dict[str, Any],
    data: Data,
    out: Out,
    model: Model = None,
    recipe: Base = None,
    overwrite: Overwrite = False,
) -> None:
    """Search seeds, epochs and other settings, and leave the best grader in RUN/model."""
    values |= given_only({"data.path": data, "model": model})
    print(f"Model: {_run_stages(['train'], out, recipe, values, overwrite)}/model")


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
    values |= given_only({"data.path": data, "model": model, "harden.attacks": attacks})
    print(f"Model: {_run_stages(['harden'], out, recipe, values | {'harden.enabled': True}, overwrite)}/model")


@takes_settings
def grade(
    values: dict[str, Any],
    data: Data,
    out: Out,
    model: Model = None,
    recipe: Base = None,
    overwrite: Overwrite = False,
) -> None:
    """Grade every answer."""
    values |= given_only({"data.path": data, "model": model})
    print(f"Grades: {_run_stages(['grade'], out, recipe, values, overwrite)}/grades")


@takes_settings
def explain(
    values: dict[str, Any],
    data: Data,
    out: Out,
    model: Model = None,
    methods: Annotated[list[str] | None, Option("--method", help="May be repeated. Default: ig and shap.")] = None,
    recipe: Base = None,
    overwrite: Overwrite = False,
) -> None:
    """Score the tokens, words and sentences of each answer, and pick its rationale."""
    values |= given_only({"data.path": data, "model": model, "explain.methods": methods})
    print(f"Attributions: {_run_stages(['explain'], out, recipe, values, overwrite)}/attributions")


@takes_settings
def attack(
    values: dict[str, Any],
    data: Data,
    out: Out,
    models: Annotated[
        list[str] | None, Option("--model", metavar="MODEL", help="If repeated, each gets a run of its own inside RUN.")
    ] = None,
    attacks: Annotated[list[str] | None, Option("--attack", help="May be repeated. Default: all but searches.")] = None,
    recipe: Base = None,
    overwrite: Overwrite = False,
) -> None:
    """Change the answers in ways that might fool the grader, and grade them again."""
    values |= given_only({"data.path": data, "attack.attacks": attacks})
    for model, folder in _runs_by_model(out, list(dict.fromkeys(models or ()))).items():
        done = _run_stages(["attack"], folder, recipe, values | given_only({"model": model}), overwrite)
        print(f"Attack items: {done}/attacks")


def _runs_by_model(out: str, models: list[str]) -> dict[str, str]:
    if len(models) < 2:
        return {"".join(models): out}
    from asag.grader.cross_encoder.checkpoint import model_folder
    from asag.runs.folder import RunFolder, run_for_each

    # A mistyped last name should not wait for the first sweep to end.
    for model in models:
        model_folder(model)
    return {model: run.location for model, run in run_for_each(RunFolder(out), models).items()}


def _run_stages(
    stages: Sequence[str], out: str, recipe: str | None, values: dict[str, Any], overwrite: bool
) -> "RunFolder":
    from asag.recipe import load_recipe
    from asag.runs.folder import RunFolder
    from asag.runs.manifest import stage_recipe

    folder = RunFolder(out)
    given = load_recipe(recipe) if recipe else None
    base = (
        given if given and len(stages) > 1 else stage_recipe(folder, given, to_train=stages[0] in ("train", "harden"))
    )
    chosen = base.with_values(values).anchored(Path())
    from asag.pipeline.job import run_stages

    run_stages(chosen, folder, stages, overwrite)
    return folder
