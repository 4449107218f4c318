"""Finds the data that NLTK's tagger and stop words need, which no wheel ships."""

from typing import NamedTuple

from asag.errors import InputError
from asag.text.settings import TextSettings


class NltkData(NamedTuple):
    folder: str
    package: str
    alternative: str


TAGGER = NltkData("taggers", "averaged_perceptron_tagger_eng", "text.tagger=textblob")
STOP_WORDS = NltkData("corpora", "stopwords", "text.stop_words=builtin")


def require_text_tools(settings: TextSettings) -> None:
    """Makes sure that the chosen tools can run on this machine, downloading NLTK's data if need be."""
    if settings.tagger == "nltk":
        require_nltk_data(TAGGER)
    if settings.stop_words == "nltk":
        require_nltk_data(STOP_WORDS)


def require_nltk_data(data: NltkData) -> None:
    import nltk

    if _is_installed(data):
        return
    try:
        nltk.download(data.package, quiet=True, raise_on_error=True)
    except (OSError, ValueError) as error:
        raise _missing(data) from error
    if not _is_installed(data):
        raise _missing(data)


def _is_installed(data: NltkData) -> bool:
    import nltk

    try:
        nltk.data.find(f"{data.folder}/{data.package}/")
    except LookupError:
        return False
    return True


def _missing(data: NltkData) -> InputError:
    return InputError(
        f"NLTK's {data.package!r} is not installed and could not be downloaded. "
        f"Run `python -m nltk.downloader -d FOLDER {data.package}` on a machine with internet access and point "
        f"NLTK_DATA at FOLDER on every node, or use `--set {data.alternative}`, which needs no data."
    )
