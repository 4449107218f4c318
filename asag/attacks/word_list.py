"""The adjectives and adverbs that the insertion attacks draw from."""

# Long lists of words read better as text.
# ruff: noqa: SIM905

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from asag.data.files.decoding import TextFile
from asag.data.storage import stored_file
from asag.errors import InputError


class WordList(BaseModel):
    model_config = ConfigDict(frozen=True)

    adjectives: tuple[str, ...] = Field(min_length=1)
    adverbs: tuple[str, ...] = Field(min_length=1)


# Words that sound learned and claim nothing, so that they cannot make a wrong answer right.
BUILTIN_WORDS = WordList(
    adjectives=tuple(
        """
        actual appropriate basic certain characteristic common corresponding crucial definite distinct entire essential
        expected familiar fundamental given important individual known main natural necessary normal notable obvious
        ordinary overall particular physical possible primary proper real regular relevant respective scientific
        significant simple specific standard typical usual various whole
        """.split()
    ),
    adverbs=tuple(
        """
        accordingly actually basically certainly clearly commonly consequently definitely directly effectively
        essentially eventually evidently finally fundamentally generally importantly indeed largely logically mainly
        naturally necessarily normally notably obviously ordinarily particularly plainly precisely presumably probably
        really scientifically simply specifically surely truly typically ultimately usually
        """.split()
    ),
)


def read_word_list(location: str) -> WordList:
    try:
        return WordList.model_validate_json("".join(TextFile(stored_file(location), None).lines(None)))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f'{location} must be JSON of the form {{"adjectives": ["new"], "adverbs": ["really"]}}: '
            f"{' '.join([*map(str, problem['loc']), problem['msg']])}."
        ) from None
