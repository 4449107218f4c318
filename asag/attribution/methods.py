"""Every explainer, by name."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject
from asag.errors import InputError, unknown_name
from asag.grader.interface import Ability, ScoringGrader, require
from asag.plugins import load_plugin

Explainer = Callable[[ScoringGrader, Sequence[Subject], ExplainSettings], list[Attribution]]


class Method(NamedTuple):
    """Where the explainer lives, since Captum and shap take seconds to import, and the settings that it reads.

    `passes` is about how many forward passes an answer costs.
    """

    home: str
    settings: tuple[str, ...]
    needs: Ability | None = None
    passes: int = 100

    def load(self) -> Explainer:
        return load_plugin("method", self.home)


METHODS = {
    "ig": Method(
        "asag.attribution.integrated_gradients:explain", ("baseline", "tolerance", "max_steps"), Ability.GRADIENTS
    ),
    "shap": Method("asag.attribution.shapley:explain", ("baseline", "coalitions", "seed")),
    "input-x-gradient": Method("asag.attribution.input_x_gradient:explain", (), Ability.GRADIENTS, passes=15),
    "gradient-size": Method("asag.attribution.input_x_gradient:explain_by_size", (), Ability.GRADIENTS, passes=15),
    "occlusion": Method("asag.attribution.occlusion:explain", ("baseline",), passes=30),
    "sentence-shapley": Method("asag.attribution.sentence_shapley:explain", ("baseline", "seed"), passes=20),
    "random": Method("asag.attribution.random_floor:explain", ("seed",), passes=10),
}


def find_method(name: str) -> Method:
    """A bundled method, or the user's own as `package.module:name`."""
    if name in METHODS:
        return METHODS[name]
    if ":" not in name:
        raise unknown_name("method", name, METHODS)
    method = Method(name, ("baseline", "tolerance", "max_steps", "coalitions", "seed"))
    if not callable(method.load()):
        raise InputError(f"The method {name} is not a function.")
    return method


def require_method(abilities: frozenset[Ability], name: str, settings: ExplainSettings) -> None:
    method = find_method(name)
    require(abilities, method.needs, f"The method {name}")
    if "baseline" in method.settings and settings.baseline != "mask":
        require(abilities, Ability.MASKS, f"The baseline {settings.baseline}")
