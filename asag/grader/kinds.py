"""Every kind of grader, and which one a name stands for."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from asag.grader.default import DEFAULT, is_default
from asag.grader.function import FunctionSource
from asag.grader.interface import GraderSource, ScoringGrader
from asag.grader.settings import GraderSettings
from asag.plugins import is_plugin


def is_endpoint(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


# Where each kind's source lives, since torch takes seconds to import, and the names that it takes. The first wins.
KINDS: dict[str, Callable[[str], bool]] = {
    "asag.grader.cross_encoder.source:default_source": is_default,
    "asag.grader.endpoint.source:EndpointSource": is_endpoint,
    "asag.grader.function:FunctionSource": lambda name: is_plugin(name) and not Path(name).exists(),
    "asag.grader.prompted.source:prompted_or_cross_encoder": lambda name: True,
}

Model = str | PathLike[str] | Callable[..., Any]


def find_grader(model: Model, settings: GraderSettings) -> GraderSource:
    if callable(model):
        return FunctionSource(model, settings)
    home = next(home for home, takes in KINDS.items() if takes(str(model)))
    return resolve_name(home)(str(model), settings)


def load_grader(model: Model = DEFAULT, device: str | None = None, **settings: Any) -> ScoringGrader:
    """Loads a run folder, a Hugging Face folder, a hub name, an endpoint's address, or a function or its name.

    With no `model`, it loads the default grader for English. `settings` are those of GraderSettings.
    """
    chosen = GraderSettings.checked(settings)
    source = find_grader(model, chosen)
    source.verify(chosen)
    return source.load(chosen, device)
