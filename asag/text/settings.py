"""Which text tools to use."""

from typing import Literal

from pydantic import Field

from asag.settings import Settings


class TextSettings(Settings):
    """The defaults come in wheels, so they work on workers that cannot download. The studies use NLTK's."""

    tagger: Literal["textblob", "nltk"] = "textblob"
    stop_words: Literal["builtin", "nltk"] = "builtin"
    language: str | None = Field(default=None, pattern="^[a-z]{2,3}$", description="Such as de. By default, detected.")
