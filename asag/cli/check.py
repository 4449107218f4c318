"""The command that shows how a file was understood."""

import json
from dataclasses import replace
from typing import Annotated, Any

from typer import Option

from asag.cli.options import Data, Replace, takes_settings
from asag.errors import InputError
from asag.terminal import show, warn


@takes_settings
def check(
    values: dict[str, Any],
    data: Data,
    rows: Annotated[bool, Option("--rows", help="Print the answers table as JSON Lines.")] = False,
    skeleton: Annotated[
        str | None, Option("--write-questions", metavar="FILE", help="Write a questions table to fill in.")
    ] = None,
    drafts: Annotated[
        bool, Option("--draft-criteria", help="With --write-questions, cut each model answer into criteria.")
    ] = False,
    overwrite: Replace = False,
) -> None:
    """Say how DATA was understood."""
    from asag.data import describe_reading, read_source
    from asag.data.names import question_name
    from asag.data.skeleton import question_skeleton
    from asag.recipe import Recipe
    from asag.spreadsheets import write_sheets

    if drafts and not skeleton:
        raise InputError("--draft-criteria needs --write-questions FILE, to write them to.")
    recipe = Recipe().with_values(values | {"data.path": data})
    settings = recipe.data
    reading = read_source(None, settings)
    if recipe.corrections:
        from asag.runs.labels import with_corrections

        reading = replace(
            reading,
            answers=with_corrections(
                reading.answers, recipe.corrections, list(recipe.data.credits), reading.findings.notes
            ),
        )
    if rows:
        warn(*reading.findings.notes)
        for batch in reading.answers.to_batches(1024):
            for row in batch.to_pylist():
                print(json.dumps(row))
    else:
        show(describe_reading(reading, settings.labels))
    if skeleton:
        questions = question_skeleton(reading.answers, drafts)
        write_sheets(skeleton, {"Questions": questions}, overwrite)
        closed = [question_name(row) for row in questions if row["include"] == "no"]
        advice = f"\nWrote {skeleton}. Fill in `reference` and `points`, set `include`, and pass it with --questions."
        if drafts and any(row["criterion"] for row in questions):
            advice = f"\nWrote {skeleton}, with a draft of the criteria. Edit their rows, and pass it with --questions."
        elif drafts:
            advice += " No criteria could be drafted, since no question has a model answer. Give them with --questions."
        if closed:
            advice += f" These look like multiple choice, and are not included: {', '.join(closed)}."
        (warn if rows else show)(advice)
