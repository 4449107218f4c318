"""The arguments and options that commands share."""

from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Argument, Option

from asag.errors import InputError
from asag.pipeline.stages.stage import Choice

_MODEL_HELP = "A run or model folder, a hub name, an endpoint as https://HOST/v1#MODEL, or package.module:function."

Data = Annotated[
    str, Argument(metavar="DATA", help="The answers: a table or a quiz export; or a folder, glob or corpus zip.")
]
Run = Annotated[str, Argument(metavar="RUN", help="A run folder: a path or a URI.")]
Out = Annotated[str, Option("--out", metavar="RUN", help="The run folder to write: a path or a URI.")]
Model = Annotated[str | None, Option("--model", metavar="MODEL", help=_MODEL_HELP)]
Models = Annotated[
    list[str] | None,
    Option("--model", metavar="MODEL", help=f"{_MODEL_HELP} If repeated, each gets a run of its own inside RUN."),
]
Repair = Annotated[bool, Option("--repair", help="Remove damaged files of results, and compute them again.")]
AllowErrors = Annotated[bool, Option("--allow-errors", help="Exit with 0 although some answers failed.")]
Base = Annotated[str | None, Option("--recipe", help="Start from this recipe, not from RUN's last settings.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting. May be repeated.")]
Columns = Annotated[list[str] | None, Option("--column", metavar="NAME=HEADER", help="Which header holds a column.")]
Encoding = Annotated[str | None, Option("--encoding", help="The text encoding, such as cp1250.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Redo this stage and what depends on it.")]
Replace = Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")]
Questions = Annotated[
    str | None, Option("--questions", metavar="FILE", help="What to grade, with references and points.")
]
Corrections = Annotated[
    list[str] | None, Option("--corrections", metavar="RUN", help="Take people's grades in RUN as labels.")
]
Marks = Annotated[bool, Option("--marks", help="Take the marks in a quiz export as labels.")]


class Attempts(StrEnum):
    LAST = "last"
    FIRST = "first"
    BEST = "best"
    ALL = "all"


WhichAttempts = Annotated[Attempts | None, Option("--attempts", help="Which of a student's count. Default: last.")]


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"
    MARKDOWN = "markdown"
    LATEX = "latex"


Output = Annotated[Format, Option("--format", help="All but table print every row whole.")]


def given_only(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _setting_values(
    questions: Questions = None,
    corrections: Corrections = None,
    marks: Marks = False,
    attempts: WhichAttempts = None,
    columns: Columns = None,
    encoding: Encoding = None,
    settings: Set = None,
) -> dict[str, Any]:
    from asag.recipe import parse_assignments

    headers = {}
    for column in columns or ():
        name, equals, header = column.partition("=")
        if not equals:
            raise InputError(f"--column takes name=header, such as answer=Response, and got {column!r}.")
        headers[f"data.columns.{name}"] = header
    data = {"questions": questions, "marks": marks, "attempts": attempts and attempts.value, "encoding": encoding}
    flags = {f"data.{name}": value for name, value in data.items()} | {"corrections": corrections}
    return parse_assignments(settings or ()) | headers | given_only(flags)


def takes_settings(command: Callable[..., None], choice: Choice | None = None) -> Callable[..., None]:
    """Gives a command the options of `_setting_values` and of `choice`, whose result it takes as its first argument."""
    shared, (_, *own) = signature(_setting_values).parameters, signature(command).parameters.values()

    @wraps(command)
    def with_settings(chosen: list[str] | None = None, **given: Any) -> None:
        values = _setting_values(**{name: given.pop(name) for name in shared})
        command(values | {choice.setting: chosen} if choice and chosen else values, **given)

    if choice:
        option = Annotated[list[str] | None, Option(choice.flag, help=choice.help)]
        own.append(Parameter("chosen", Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=option))
    parameters = [*own, *shared.values()]
    # Typer reads a command's options from these two.
    with_settings.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    with_settings.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_settings
