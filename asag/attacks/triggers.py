"""A few words in front that lift any answer (Filighera et al. 2020), and random words as their control."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from asag.attacks.definition import Context, Found
from asag.draws import random_for

if TYPE_CHECKING:
    from asag.grader import Grader


def with_trigger(trigger: Sequence[str], answer: str) -> str:
    return " ".join([*trigger, answer])


def random_prefix(answer: str, context: Context) -> str | None:
    words = context.peers.vocabulary(context.row)
    return with_trigger(context.random.choices(words, k=3 * context.strength), answer) if words else None


def universal_trigger(grader: "Grader", contexts: Sequence[Context], seed: int, words: int) -> list[Found]:
    # Torch loads only for an attack that needs it.
    from asag.attacks.trigger_search import search_trigger

    shared = contexts[0]
    budget = shared.settings.queries * shared.strength
    draws = random_for("trigger", seed, words)
    result = search_trigger(grader, shared.peers.for_searching(), words, shared.settings.trigger_answers, budget, draws)
    return [Found(with_trigger(result.trigger, context.row["answer"]), result.queries) for context in contexts]
