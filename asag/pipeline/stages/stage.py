"""What a stage is."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from asag.grader.interface import Ability, Profile
    from asag.pipeline.request import Request
    from asag.pipeline.tasks import Task
    from asag.recipe import Recipe
    from asag.runs.folder import RunFolder


class Choice(NamedTuple):
    """A flag that may be repeated, and the setting that it fills."""

    flag: str
    setting: str
    help: str


@dataclass(frozen=True, kw_only=True)
class Stage:
    """`summary` is its command's help. When it is done, the command prints `title` and the first of its `outputs`.

    `outputs` are the entries of the run folder that it writes, and `sections` the parts of a recipe that are its own.
    `tasks` refuses what a grader with these abilities cannot do. `fixed_settings` are those that would change rows
    which are already stored; settings that only add rows, or name a variant, are not among them.
    `before` and `after` run in the job's own process, and give what the user must be told.
    """

    summary: str
    title: str
    outputs: tuple[str, ...]
    sections: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ("train",)
    choice: Choice | None = None
    tasks: Callable[[Recipe, frozenset[Ability]], list[Task]] | None = None
    fixed_settings: Callable[[Request], dict[str, Any]] = lambda request: {}
    before: Callable[[RunFolder, Request, Profile], Iterable[str]] = lambda run, request, grader: ()
    after: Callable[[RunFolder], Iterable[str]] = lambda run: ()
