"""Every kind of grader, and which one a name stands for."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from asag.grader.function import FunctionSource
from asag.grader.interface import GraderSource, ScoringGrader
from asag.grader.settings import GraderSettings
from asag.plugins import is_plugin

# Where each kind's source lives, since torch takes seconds to import, and the names that it takes. The first wins.
KINDS: dict[str, Callable[[str], bool]] = {
    "asag.grader.function:FunctionSource": lambda name: is_plugin(name) and not Path(name).exists(),
    "asag.grader.cross_encoder.source:CrossEncoderSource": lambda name: True,
}

Model = str | PathLike[str] | Callable[..., Any]


def find_grader(model: Model, settings: GraderSettings) -> GraderSource:
    if callable(model):
        return FunctionSource(model, settings)
    home = next(home for home, takes in KINDS.items() if takes(str(model)))
    return resolve_name(home)(str(model), settings)


def load_grader(model: Model, device: str | None = None, **settings: Any) -> ScoringGrader:
    """Loads a run folder, a Hugging Face folder, a hub name, or a function, which `package.module:name` may name.

    `settings` are those of GraderSettings.
    """
    chosen = GraderSettings.checked(settings)
    return find_grader(model, chosen).load(chosen, device)
