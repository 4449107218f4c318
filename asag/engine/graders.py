"""A sweep over several graders: one run each, side by side in one folder."""

import re
from collections.abc import Sequence

from asag.engine.run_folder import RunFolder


def run_for_each(out: RunFolder, models: Sequence[str]) -> dict[str, RunFolder]:
    """Each run is named after the end of its model's name, with as many parts as it takes to tell them apart."""
    paths = {
        model: re.findall(r"[^/]+", model.partition("?")[0].removesuffix("/").removesuffix("/model"))
        for model in models
    }
    for parts in range(1, max(map(len, paths.values())) + 1):
        names = [re.sub(r"[^\w.-]+", "-", "-".join(path[-parts:])).strip(".-") for path in paths.values()]
        if len(set(names) - {""}) == len(paths):
            return {model: out.child(name) for model, name in zip(paths, names, strict=True)}
    return {model: out.child(f"grader-{number}") for number, model in enumerate(paths, start=1)}
