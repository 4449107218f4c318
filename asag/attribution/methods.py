"""Every explainer, by name."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Any, NamedTuple

from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution
from asag.errors import InputError, unknown_name
from asag.grader.interface import Ability, ScoringGrader, require
from asag.plugins import function_name, load_plugin, summary_of

# Is given `Subjects`, and returns `Attributions` or a plain list.
Explainer = Callable[[ScoringGrader, Any, ExplainSettings], Sequence[Attribution]]


class Method(NamedTuple):
    """Where the explainer lives, since Captum and shap take seconds to import, and the settings that it reads.

    `passes` is about how many forward passes an answer costs, and `about` is one plain sentence for the report.
    `algorithm` goes up whenever the method would give a stored answer other scores, or another rationale.
    """

    home: str | Explainer
    settings: tuple[str, ...]
    needs: Ability | None = None
    passes: int = 100
    about: str = ""
    algorithm: int = 2
    has_direction: bool = True

    def load(self) -> Explainer:
        return load_plugin("method", self.home) if isinstance(self.home, str) else self.home


METHODS = {
    "ig": Method(
        "asag.attribution.integrated_gradients:explain",
        ("baseline", "tolerance", "max_steps"),
        Ability.GRADIENTS,
        about="Integrated Gradients fades the answer in from nothing, and adds up how far each word moves the grade.",
    ),
    "shap": Method(
        "asag.attribution.shapley:explain",
        ("baseline", "coalitions", "seed"),
        about="SHAP grades the answer with different words hidden, and gives each word its fair share of the grade.",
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
        has_direction=False,
    ),
    "key-words": Method(
        "asag.attribution.input_x_gradient:explain_key_words",
        (),
        Ability.GRADIENTS,
        passes=15,
        about="The terms that the grade is most sensitive to. It cannot tell whether one helps or harms.",
        has_direction=False,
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
    ),
    "random": Method(
        "asag.attribution.random_floor:explain",
        ("seed",),
        passes=10,
        about="Words get random scores, which shows what a method achieves by chance.",
        has_direction=False,
    ),
}


def name_of(method: str | Explainer) -> str:
    return method if isinstance(method, str) else function_name(method)


def find_method(given: str | Explainer) -> Method:
    """A bundled method, or the user's own as a function or as `package.module:name`."""
    if isinstance(given, str) and given in METHODS:
        return METHODS[given]
    if isinstance(given, str) and ":" not in given:
        raise unknown_name("method", given, METHODS)
    method = Method(given, ("baseline", "tolerance", "max_steps", "coalitions", "seed"))
    explainer = method.load()
    try:
        signature(explainer).bind("grader", "subjects", "settings")
    except (TypeError, ValueError):
        raise InputError(f"The method {name_of(given)} is not a function of a grader, subjects and settings.") from None
    return method._replace(about=summary_of(explainer))


def require_method(abilities: frozenset[Ability], given: str | Explainer, settings: ExplainSettings) -> None:
    method = find_method(given)
    require(abilities, method.needs, f"The method {name_of(given)}")
    if "baseline" in method.settings and settings.baseline != "mask":
        require(abilities, Ability.MASKS, f"The baseline {settings.baseline}")
