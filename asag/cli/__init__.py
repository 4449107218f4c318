"""The `asag` command. Each command imports what it needs, so that `--help` is instant."""

# ruff: noqa: E402
from asag.supported import exit_if_unsupported

# Before any import that would fail there with a traceback.
exit_if_unsupported()

import os
import sys
from collections.abc import Callable, Sequence

import typer

from asag.cli import check, gradebook, mark, results, stages
from asag.environment import THREAD_DEFAULTS, collect_rarely
from asag.errors import InputError, JobError
from asag.pipeline.stages import STAGES
from asag.terminal import warn

_COMMANDS: list[Callable[..., None]] = [
    *(stages.demo, stages.run, check.check, *map(stages.stage_command, STAGES), stages.harden),
    *(mark.mark, gradebook.sample, gradebook.review, gradebook.export, mark.regrade),
    *(results.evaluate, results.report, results.query, results.compare, results.export_blind, results.import_blind),
]

app = typer.Typer(
    help="Train a short-answer grader, see why it gives each grade, and find out how it can be fooled.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in _COMMANDS:
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    os.environ.update(THREAD_DEFAULTS)
    collect_rarely()
    try:
        _run(arguments)
    except (InputError, JobError, OSError) as error:
        from asag.locations import without_credentials

        warn(f"asag: {without_credentials(str(error))}")
        sys.exit(2 if isinstance(error, InputError) else 1)


def _run(arguments: Sequence[str] | None) -> None:
    try:
        app(arguments, prog_name="asag")
    except Exception as error:
        from asag.runs.folder import name_damage

        name_damage(error)
        raise
