"""The user's own attacks: their names, their settings, and plain functions as attacks."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from inspect import Parameter, signature
from itertools import count
from typing import Any

from pydantic import TypeAdapter, ValidationError

from asag.attacks.definition import STRENGTH, Attack, Context, Invention, Rewrite, Search
from asag.errors import InputError, unknown_name
from asag.plugins import function_name, summary_of

Chosen = str | Attack | Callable[..., str | None]
# The attacks that were passed as objects, by the names that they were given.
Given = Mapping[str, Any]

_FUNCTION_OF = {Rewrite: "change", Invention: "prepare", Search: "run"}


def named(attacks: Any, taken: Iterable[str]) -> tuple[list[str], Given]:
    """An object goes by its function's name, with a number after it if that name is taken."""
    names, given = [], dict[str, Any]()
    is_list = isinstance(attacks, Iterable) and not isinstance(attacks, str | bytes | Mapping)
    for it in attacks if is_list else [attacks]:
        if isinstance(it, str):
            names.append(it)
        elif not (isinstance(it, Attack) or callable(it)):
            raise InputError(f"An attack is a name, a function or a Rewrite, not {type(it).__name__}.")
        elif it not in given.values():
            base, used = _name_of(it), {*taken, *given}
            name = next(name for n in count(1) if (name := base if n == 1 else f"{base}-{n}") not in used)
            names.append(name)
            given[name] = it
    return names, given


def own_attack(own: Any, name: str, options: Mapping[str, Any]) -> Attack:
    if not isinstance(own, Attack):
        if not callable(own):
            raise InputError(f"The attack {name} is neither a function nor a Rewrite, Invention or Search.")
        own = Rewrite("probe", own, is_random=True, reads=(STRENGTH,), about=summary_of(own))
    attack = _with_options(own, name, options)
    if isinstance(attack, Rewrite) and not _takes_context(attack.change, name):
        reads = tuple(it for it in attack.reads if it != STRENGTH)
        return replace(attack, change=partial(_without_context, attack.change), reads=reads)
    return attack


def _name_of(own: Any) -> str:
    return function_name(getattr(own, _FUNCTION_OF[type(own)]) if isinstance(own, Attack) else own)


def _takes_context(function: Callable[..., Any], name: str) -> bool:
    """A second parameter that has a default is a setting, unless it is called `context`."""
    try:
        parameters = signature(function)
    except ValueError:
        # Some functions that are written in C do not say.
        return False
    is_open = any(it.name == "context" or it.kind is it.VAR_POSITIONAL for it in parameters.parameters.values())
    for arguments in (2, 1) if is_open else (1, 2):
        with suppress(TypeError):
            parameters.bind(*range(arguments))
            return arguments == 2
    raise InputError(f"The attack {name} must take (answer) or (answer, context), and takes {parameters}.")


def _without_context(function: Callable[..., str | None], answer: str, context: Context) -> str | None:
    return function(answer)


def _with_options(attack: Attack, name: str, options: Mapping[str, Any]) -> Attack:
    """An attack's own settings are the parameters of its function that have a default."""
    if not options:
        return attack
    field = _FUNCTION_OF[type(attack)]
    function = getattr(attack, field)
    known = {it.name: it for it in signature(function, eval_str=True).parameters.values() if it.default is not it.empty}
    if not known:
        raise InputError(f"The attack {name} has no settings of its own. Take it out of attack.options.")
    values = {}
    for key, value in options.items():
        if key not in known:
            raise unknown_name(f"setting of {name}", key, known)
        kind = Any if known[key].annotation is Parameter.empty else known[key].annotation
        try:
            values[key] = TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            raise InputError(f"The setting {key} of {name} cannot be {value!r}: {error.errors()[0]['msg']}.") from None
    bound: dict[str, Any] = {field: partial(function, **values)}
    return replace(attack, **bound)
