"""Every explainer, by name."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution
from asag.errors import InputError, unknown_name
from asag.grader.interface import Ability, ScoringGrader, require
from asag.plugins import load_plugin, summary_of

# Is given `Subjects`, and returns `Attributions` or a plain list.
Explainer = Callable[[ScoringGrader, Any, ExplainSettings], Sequence[Attribution]]


class Method(NamedTuple):
    """Where the explainer lives, since Captum and shap take seconds to import, and the settings that it reads.

    `passes` is about how many forward passes an answer costs, and `about` is one plain sentence for the report.
    `algorithm` goes up whenever the method would give a stored answer other scores.
    """

    home: str
    settings: tuple[str, ...]
    needs: Ability | None = None
    passes: int = 100
    about: str = ""
    algorithm: int = 1

    def load(self) -> Explainer:
        return load_plugin("method", self.home)


METHODS = {
    "ig": Method(
        "asag.attribution.integrated_gradients:explain",
        ("baseline", "tolerance", "max_steps"),
        Ability.GRADIENTS,
        about="Integrated Gradients fades the answer in from nothing, and adds up how far each word moves the grade.",
        algorithm=2,
    ),
    "shap": Method(
        "asag.attribution.shapley:explain",
        ("baseline", "coalitions", "seed"),
        about="SHAP grades the answer with different words hidden, and gives each word its fair share of the grade.",
        algorithm=2,
    ),
    "input-x-gradient": Method(
        "asag.attribution.input_x_gradient:explain",
        (),
        Ability.GRADIENTS,
        passes=15,
        about="A quick guess, from one pass through the model, at what would change without each word.",
    ),
    "gradient-size": Method(
        "asag.attribution.input_x_gradient:explain_by_size",
        (),
        Ability.GRADIENTS,
        passes=15,
        about="A quick guess at how much each word matters, which cannot tell whether it helps or harms.",
    ),
    "occlusion": Method(
        "asag.attribution.occlusion:explain",
        ("baseline",),
        passes=30,
        about="Each word is hidden in turn, to see how far the grade moves without it.",
    ),
    "sentence-shapley": Method(
        "asag.attribution.sentence_shapley:explain",
        ("baseline", "seed"),
        passes=20,
        about="The answer is graded with different sentences hidden, and each gets its fair share of the grade.",
        algorithm=2,
    ),
    "random": Method(
        "asag.attribution.random_floor:explain",
        ("seed",),
        passes=10,
        about="Words get random scores, which shows what a method achieves by chance.",
    ),
}


def find_method(name: str) -> Method:
    """A bundled method, or the user's own as `package.module:name`."""
    if name in METHODS:
        return METHODS[name]
    if ":" not in name:
        raise unknown_name("method", name, METHODS)
    method = Method(name, ("baseline", "tolerance", "max_steps", "coalitions", "seed"))
    if not callable(explainer := method.load()):
        raise InputError(f"The method {name} is not a function.")
    return method._replace(about=summary_of(explainer))


def require_method(abilities: frozenset[Ability], name: str, settings: ExplainSettings) -> None:
    method = find_method(name)
    require(abilities, method.needs, f"The method {name}")
    if "baseline" in method.settings and settings.baseline != "mask":
        require(abilities, Ability.MASKS, f"The baseline {settings.baseline}")
