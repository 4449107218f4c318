"""A user's own grader, explainer or attack, named as `package.module:name`."""

import re
import sys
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
