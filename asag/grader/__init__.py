"""The model: encoding, batching, scoring and the training step. Torch loads only when `Grader` is asked for."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asag.grader.cross_encoder.model import CrossEncoder as Grader

__all__ = ["Grader"]


def __getattr__(name: str) -> Any:
    if name != "Grader":
        raise AttributeError(name)
    from asag.grader.cross_encoder.model import CrossEncoder as Grader

    return Grader
