"""Words, sentences, stop words and word classes, always as character spans into the text exactly as written."""

from asag.text.clauses import clause_spans
from asag.text.content import content_key, stop_words
from asag.text.nltk_data import require_text_tools
from asag.text.sentences import sentence_spans
from asag.text.settings import TextSettings
from asag.text.spans import Span
from asag.text.tagging import WordClass, word_classes
from asag.text.words import word_spans

__all__ = [
    "Span",
    "TextSettings",
    "WordClass",
    "clause_spans",
    "content_key",
    "require_text_tools",
    "sentence_spans",
    "stop_words",
    "word_classes",
    "word_spans",
]
