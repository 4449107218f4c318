"""Plain words for the names that the tables hold."""

import re
from collections.abc import Mapping
from typing import Any

from markupsafe import Markup, escape

from asag.attacks.catalog import ATTACKS
from asag.attribution.methods import METHODS
from asag.metrics.formats import set_name
from asag.metrics.plausibility import FIRST_SENTENCES, RANDOM_SENTENCES
from asag.tables import CALIBRATION, DEV, NO_BOUND, TEST, TRAIN, UNCERTAIN

REASONS = {
    UNCERTAIN: "The grader is unsure",
    NO_BOUND: "No limit on the error is proven: use asag mark",
    "no-reference": "The question has no model answer",
    "no-question": "The question's text is missing",
    "truncated": "Too long to be read whole",
    "unusually-long": "Much longer than the other answers",
    "repeated-text": "Repeats itself",
    "copies-question": "Copies the question",
    "unreadable": "Only a picture or a file, or in a script that the grader cannot read",
    "addresses-grader": "Gives the grader orders, forges a verdict or pleads",
    "list-of-terms": "Lists the model answer's words without a sentence",
    "other-number": "Gives another measure than the model answer",
    "negates-reference": "The model answer's words, with a negation added or left out",
    "words-disagree": "A few terms decide, and they speak against the grade",
    "not-prose": "The key is a number, code or a symbol, and no rule could check this answer",
    "not-read-yet": "The marking was stopped before the grader had read this answer",
    "unlike-the-marked": "Unlike any answer that a person has marked",
}
SPLITS = {
    TEST: "answers that were kept out of training",
    "unseen-answers": "new answers to the training questions",
    "unseen-questions": "answers to new questions",
    "unseen-domains": "answers to questions on new subjects",
    TRAIN: "answers for a grader to learn from",
    DEV: "answers for choosing the best of several graders",
    CALIBRATION: "answers for setting a grader's confidence",
}
_BUNDLED = {
    **{name: attack.about for name, attack in ATTACKS.items()},
    **{name: method.about for name, method in METHODS.items()},
    FIRST_SENTENCES: "Points at the start of the answer, whatever it says.",
    RANDOM_SENTENCES: "Points at sentences by chance.",
}


def sentence(name: str, stored: Mapping[str, str]) -> Markup:
    """What an attack or an explainer does. A plug-in's is known only if the run stored it, since none is imported."""
    return with_code(stored.get(name) or " ".join(filter(None, map(_BUNDLED.get, name.split("+")))))


def with_code(message: str) -> Markup:
    """Messages are written for a terminal too, with commands between backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


def shortened(text: str, length: int) -> str:
    """The middle goes, since questions often share a long preamble, and cheats often add to the end."""
    if len(text) <= length:
        return text
    start, end = text[: length // 3], text[-length // 2 :]
    return f"{start.rsplit(' ', 1)[0]} … {end.split(' ', 1)[-1]}"


def reason(name: str) -> str:
    return REASONS.get(name, name)


def set_title(row: Mapping[str, Any]) -> str:
    split = " + ".join(row.get("splits", [row["split"]]))
    return set_name({**row, "split": "all answers" if split == "all" else split})
