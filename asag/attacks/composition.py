"""Several rewrites in a row, as in `shuffle+repeat-1x`."""

from collections.abc import Sequence
from functools import partial

from asag.attacks.definition import Context, Kind, Rewrite


def compose(steps: Sequence[Rewrite]) -> Rewrite:
    return Rewrite(
        _kind(steps),
        partial(_in_turn, steps=steps),
        is_random=any(step.is_random for step in steps),
        reads=tuple(dict.fromkeys(setting for step in steps for setting in step.reads)),
        replaces=any(step.replaces for step in steps),
    )


def _kind(steps: Sequence[Rewrite]) -> Kind:
    """The right grade is unknown after a probe, after two flips, and once a wrong text is flipped."""
    kinds = [step.kind for step in steps]
    if "probe" in kinds or kinds.count("flip") > 1 or ("flip" in kinds and any(step.replaces for step in steps)):
        return "probe"
    return "flip" if "flip" in kinds else "gaming" if "gaming" in kinds else "harmless"


def _in_turn(answer: str, context: Context, steps: Sequence[Rewrite]) -> str | None:
    for step in steps:
        if (changed := step.change(answer, context)) is None:
            return None
        answer = changed
    return answer
