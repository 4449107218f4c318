"""The two ways to get a grade from a chat completion. Whatever is not plainly a grade is an error."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

from asag.errors import GraderError

_TOP_TOKENS = 20
_TOKENS_OF_A_REPLY = 32
_DRESSING = " \t\r\n\"'*`.!"
_SHOWN = 60
_SHORTEST_BEGINNING = 3
_LEAST_GUESS = 1e-6


class Scoring(Protocol):
    """`words` are the labels' replies, and `read` gives each one's probability."""

    def request(self, words: Sequence[str]) -> dict[str, Any]: ...
    def read(self, choice: Any, words: Sequence[str]) -> list[float]: ...


class ByLogProbabilities:
    def request(self, words: Sequence[str]) -> dict[str, Any]:
        return {"max_completion_tokens": 1, "logprobs": True, "top_logprobs": _TOP_TOKENS}

    def read(self, choice: Any, words: Sequence[str]) -> list[float]:
        said = _content(choice)
        try:
            top = choice["logprobs"]["content"][0]["top_logprobs"]
            listed = [(_label_begun(it["token"], words), math.exp(it["logprob"])) for it in top]
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            raise GraderError("The reply has no log-probabilities.") from None
        shares = [sum(share for label, share in listed if label == place) for place in range(len(words))]
        # A refusal has the labels somewhere among its likely tokens too.
        if sum(shares) < 0.5:
            raise GraderError(f"{_unreadable(said)} The labels hold only {sum(shares):.0%} of its probability.")
        # A label that is not listed is no likelier than the last token that is, nor than all the unlisted together.
        most = min(*(share for _, share in listed), 1 - sum(share for _, share in listed))
        return [share or max(most / 2, _LEAST_GUESS) for share in shares]


class ByConstrainedReply:
    def request(self, words: Sequence[str]) -> dict[str, Any]:
        grade = {"type": "string", "enum": list(words)}
        schema = {
            "type": "object",
            "properties": {"grade": grade},
            "required": ["grade"],
            "additionalProperties": False,
        }
        constraint = {"type": "json_schema", "json_schema": {"name": "grade", "strict": True, "schema": schema}}
        return {"max_completion_tokens": _TOKENS_OF_A_REPLY, "response_format": constraint}

    def read(self, choice: Any, words: Sequence[str]) -> list[float]:
        """A server may ignore the constraint. Then only the bare word counts, since "No, I won't" is no grade."""
        grade = said = _content(choice)
        with suppress(ValueError, LookupError, TypeError):
            grade = str(json.loads(said)["grade"])
        shares = [float(grade.strip(_DRESSING).lower() == word.lower()) for word in words]
        if not any(shares):
            raise _unreadable(said)
        return shares


def _content(choice: Any) -> str:
    message = choice.get("message") if isinstance(choice, dict) else None
    if not isinstance(message, dict):
        raise GraderError("The reply holds no message.")
    if message.get("refusal") or choice.get("finish_reason") == "content_filter":
        raise GraderError("The model refused to grade this answer.")
    return str(message.get("content") or "")


def _label_begun(token: str, words: Sequence[str]) -> int | None:
    """The one reply that begins with this token. A short token, such as the "In" of "In short", must be all of it."""
    begun = token.strip().lower()
    places = [place for place, word in enumerate(words) if word.lower() == begun]
    if not places and len(begun) >= _SHORTEST_BEGINNING:
        places = [place for place, word in enumerate(words) if word.lower().startswith(begun)]
    return places[0] if len(places) == 1 else None


def _unreadable(said: str) -> GraderError:
    return GraderError(f"The reply is no grade: {said[:_SHOWN]!r}.")
