"""The arguments and options that commands share."""

from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from inspect import Signature, signature
from typing import Annotated, Any

from typer import Argument, Option

from asag.errors import InputError

Data = Annotated[
    str, Argument(metavar="DATA", help="The answers: a table or a quiz export; or a folder, glob or corpus zip.")
]
Run = Annotated[str, Argument(metavar="RUN", help="A run folder: a path or a URI.")]
Out = Annotated[str, Option("--out", metavar="RUN", help="The run folder to write: a path or a URI.")]
Model = Annotated[str | None, Option("--model", metavar="MODEL", help="A run folder, a model folder or a hub name.")]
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
    ALL = "all"


WhichAttempts = Annotated[Attempts | None, Option("--attempts", help="Which count in a quiz export. Default: last.")]


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"


Output = Annotated[Format, Option("--format", help="csv and jsonl print every row whole.")]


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


def takes_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `_setting_values`, whose result it takes as its first argument."""
    shared, (_, *own) = signature(_setting_values).parameters, signature(command).parameters.values()

    @wraps(command)
    def with_settings(**given: Any) -> None:
        command(_setting_values(**{name: given.pop(name) for name in shared}), **given)

    parameters = [*own, *shared.values()]
    # Typer reads a command's options from these two.
    with_settings.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    with_settings.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_settings
