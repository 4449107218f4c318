"""Every stage, in the order in which they run. Planning, resuming and the commands read this one list.

`asag --help` imports it, so a stage imports what its work needs inside its functions.
"""

from asag.pipeline.stages import attack, explain, grade, train
from asag.pipeline.stages.stage import Stage

STAGES: dict[str, Stage] = {
    "train": train.STAGE,
    "grade": grade.STAGE,
    "explain": explain.STAGE,
    "attack": attack.STAGE,
}


def with_dependents(names: set[str]) -> set[str]:
    found = set(names)
    for name, stage in STAGES.items():
        if found.intersection(stage.depends_on):
            found.add(name)
    return found
