"""The fixed words that students read, which a course can give in its own language."""

import yaml
from pydantic import Field

from asag.data.storage import stored_file
from asag.errors import InputError
from asag.settings import Settings


class Words(Settings):
    language: str = Field(default="en", pattern=r"^[A-Za-z0-9-]+$")
    missed: str = "Your answer does not show this:"
    deducted: str = "Points were taken off for this:"
    idea: str = "Look again at this idea:"
    wrong_unit: str = "Right number, wrong unit."
    wrong_sign: str = "Right number, wrong sign."
    wrong_power: str = "Right digits, but off by a power of ten."
    total: str = "Total"
    question: str = "Question"
    your_answer: str = "Your answer"
    blank: str = "You gave no answer."
    excused: str = "You are excused from this question."
    criterion: str = "Criterion"
    points: str = "Points"
    limited: str = "A question's points cannot fall below 0, or rise above its maximum."
    evidence: str = "From your answer"
    comment: str = "The marker's comment"
    model_answer: str = "Model answer"
    by_person: str = "Marked by a person"
    by_model: str = "Graded by a computer model"
    draft: str = "This is a draft. The grades may still change."


def read_words(location: str | None) -> Words:
    if location is None:
        return Words()
    try:
        given = yaml.load(stored_file(location).read(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{location} is not YAML in UTF-8: {' '.join(str(error).split())}") from None
    if not isinstance(given, dict):
        raise InputError(f'{location} must hold lines such as `total: "Summe"`.')
    return Words.checked(given)
