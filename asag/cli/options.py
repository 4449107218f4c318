"""The arguments and options that commands share."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

from asag.errors import InputError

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


Output = Annotated[Format, Option("--format", help="csv and jsonl print every row whole.")]


def given_only(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def setting_values(
    data: str | None, settings: list[str] | None, columns: list[str] | None, encoding: str | None
) -> dict[str, Any]:
    from asag.recipe import parse_assignments

    headers = {}
    for column in columns or ():
        name, equals, header = column.partition("=")
        if not equals:
            raise InputError(f"--column takes name=header, such as answer=Response, and got {column!r}.")
        headers[f"data.columns.{name}"] = header
    return parse_assignments(settings or ()) | headers | given_only({"data.path": data, "data.encoding": encoding})
