"""A figure beside its target."""

from typing import Any, NamedTuple


class Check(NamedTuple):
    """`passed` is None for a figure with no target. A target that `needs_gpu` says nothing of a tiny model or a CPU."""

    name: str
    found: float
    target: str = ""
    passed: bool | None = None
    needs_gpu: bool = False

    def row(self) -> dict[str, Any]:
        result = {True: "passed", False: "FAILED", None: ""}[self.passed]
        return {"check": self.name, "found": self.found, "target": self.target, "result": result}


def at_least(name: str, found: float, target: float, needs_gpu: bool = False) -> Check:
    return Check(name, found, f"at least {target}", bool(found >= target), needs_gpu)


def at_most(name: str, found: float, target: float, needs_gpu: bool = False) -> Check:
    return Check(name, found, f"at most {target}", bool(found <= target), needs_gpu)
