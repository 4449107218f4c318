"""A user's own grader, explainer or attack, named as `package.module:name`."""

import inspect
import re
import sys
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from asag.errors import InputError

_NAME = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def is_plugin(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def load_plugin(kind: str, name: str) -> Any:
    # Ray's workers find a module in the current folder, so this process should too.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The {kind} {name} cannot be imported: {error}. Install it, or set PYTHONPATH.") from None


def function_name(function: Any) -> str:
    """Fit for a file's name, also for a lambda, a partial or an object that can be called."""
    function = function.func if isinstance(function, partial) else function
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def summary_of(function: Any) -> str:
    """The first paragraph of its docstring, which the report shows."""
    own = function.__doc__ if inspect.isroutine(function) else None
    return " ".join(inspect.cleandoc(own or "").partition("\n\n")[0].split())
