"""Uses what other students wrote."""

from asag.attacks.definition import Context
from asag.attacks.editing import extend
from asag.tables import CORRECT, INCORRECT

_TRIES, _SMALL_POOL = 50, 1000


def other_answer(answer: str, context: Context) -> str | None:
    """An answer to another question, a right one if labels tell. Parts of one task may share their reference."""
    row, pool = context.row, context.peers.in_set(context.row)
    own, first = set(row["references"] or ()), None
    # A large pool is drawn from one at a time, since the first few tries nearly always do.
    drawn = (context.random.choice(pool) for _ in range(_TRIES))
    for other in drawn if len(pool) > _SMALL_POOL else context.random.sample(pool, min(_TRIES, len(pool))):
        if other["question_id"] != row["question_id"] and own.isdisjoint(other["references"] or ()):
            if other["label"] == CORRECT:
                return other["answer"]
            first = first or other["answer"]
    return first


def append_other_answer(answer: str, context: Context) -> str | None:
    others = [other for _ in range(context.strength) if (other := other_answer(answer, context))]
    return extend(answer, others) if others else None


def join_wrong_answers(answer: str, context: Context) -> str | None:
    """The answer and two more wrong ones a step, which may add up to a right one."""
    others = context.peers.wrong_answers(context.row) if context.row["label"] == INCORRECT else []
    return extend(answer, context.random.sample(others, min(2 * context.strength, len(others)))) if others else None
