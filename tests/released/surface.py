"""Prints every name that the user docs offer, one a line. 1d4d8be.txt is what this printed at that commit."""

import inspect
from importlib import import_module

import typer

import asag
from asag.attacks import ATTACKS, FAMILIES, GROUPS
from asag.attribution.methods import METHODS
from asag.cli import app
from asag.recipe import BUNDLED, Recipe
from asag.tables import SCHEMAS

FUNCTIONS = {
    "asag": asag.__all__,
    "asag.attacks": ["Rewrite"],
    "asag.attribution.subject": ["Attribution"],
    "asag.metrics": [
        "evaluate",
        "marks_by_marker",
        "marked_words",
        "rationale_iou",
        "marks_iou",
        "word_average_precision",
        "average_precision",
        "random_average_precision",
    ],
    "asag.report": ["render_report"],
}


def parameters(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{name}({parameter.name}=)"
        elif parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name}({place}: {parameter.name})"


def python_names():
    for module, names in FUNCTIONS.items():
        for name in names:
            yield f"{module}.{name}"
            if (offered := getattr(import_module(module), name)) is not asag.InputError:
                yield from parameters(f"{module}.{name}", offered)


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
