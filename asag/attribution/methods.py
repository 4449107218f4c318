"""Every explainer, by name."""

from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import NamedTuple

from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject
from asag.errors import InputError, unknown_name
from asag.grader import Grader

Explainer = Callable[[Grader, Sequence[Subject], ExplainSettings], list[Attribution]]


class Method(NamedTuple):
    """Where the explainer lives, and the settings that it reads. Captum and shap take seconds to import."""

    home: str
    settings: tuple[str, ...]

    def load(self) -> Explainer:
        return resolve_name(self.home)


METHODS = {
    "ig": Method("asag.attribution.integrated_gradients:explain", ("baseline", "tolerance", "max_steps")),
    "shap": Method("asag.attribution.shapley:explain", ("baseline", "coalitions", "seed")),
    "input-x-gradient": Method("asag.attribution.input_x_gradient:explain", ()),
    "gradient-size": Method("asag.attribution.input_x_gradient:explain_by_size", ()),
    "occlusion": Method("asag.attribution.occlusion:explain", ("baseline",)),
    "sentence-shapley": Method("asag.attribution.sentence_shapley:explain", ("baseline", "seed")),
    "random": Method("asag.attribution.random_floor:explain", ("seed",)),
}


def find_method(name: str) -> Method:
    """A bundled method, or the user's own as `package.module:name`."""
    if name in METHODS:
        return METHODS[name]
    if ":" not in name:
        raise unknown_name("method", name, METHODS)
    method = Method(name, ("baseline", "tolerance", "max_steps", "coalitions", "seed"))
    try:
        explainer = method.load()
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The method {name} cannot be imported: {error}. Install it, or set PYTHONPATH.") from None
    if not callable(explainer):
        raise InputError(f"The method {name} is not a function.")
    return method
