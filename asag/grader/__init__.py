"""What a grader is (interface.py), and each kind of one. `Grader` is another name for the cross-encoder."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asag.grader.cross_encoder.model import CrossEncoder as Grader

__all__ = ["Grader"]


def __getattr__(name: str) -> Any:
    if name != "Grader":
        raise AttributeError(name)
    # Torch loads only when it is asked for.
    from asag.grader.cross_encoder.model import CrossEncoder

    return CrossEncoder
