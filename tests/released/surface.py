"""Prints every name that asag offers, one a line. ddd923b.txt is what this printed at that commit."""

import inspect
from importlib import import_module

import typer

from asag.attacks import ATTACKS, FAMILIES, GROUPS
from asag.attribution.methods import METHODS
from asag.cli import app
from asag.recipe import BUNDLED, Recipe
from asag.tables import SCHEMAS

PACKAGES = ["asag", *(f"asag.{name}" for name in ("attacks", "data", "grader", "metrics", "report", "text"))]


def parameters(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{name}({parameter.name}=)"
        elif parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name}({place}: {parameter.name})"


def python_names():
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            offered, full_name = getattr(package, name), f"{package.__name__}.{name}"
            yield full_name
            if inspect.isfunction(offered):
                yield from parameters(full_name, offered)
            elif inspect.isclass(offered) and offered.__module__.startswith("asag"):
                own = [kind for kind in offered.__mro__ if kind.__module__.startswith("asag")]
                members = {member for kind in own for member in [*vars(kind), *vars(kind).get("__annotations__", ())]}
                yield from (f"{full_name}.{member}" for member in members if not member.startswith("_"))


def surface():
    yield from python_names()
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"asag {name} {flag}" for option in command.params for flag in option.opts)
    yield from (f"setting {key}" for key in Recipe.dotted_keys())
    yield from (f"recipe {file.stem}" for file in BUNDLED.glob("*.yaml"))
    yield from (f"attack {name}" for name in [*ATTACKS, *FAMILIES, *GROUPS])
    yield from (f"method {name}" for name in METHODS)
    yield from (f"column {name}.{field.name} {field.type}" for name, schema in SCHEMAS.items() for field in schema)


if __name__ == "__main__":
    print("\n".join(sorted(set(surface()))))
