"""What a model can read, as far as its vocabulary tells."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

from tokenizers import Tokenizer

# English vocabularies hold up to some thousand pieces of another script, met in names and formulas. So that many
# count only in a vocabulary that has as many of several scripts.
_PIECES_OF_A_SCRIPT, _SCRIPTS_OF_A_MULTILINGUAL, _SHARE_OF_ITS_OWN_SCRIPT = 1000, 4, 0.1
# "λ" or "Δv" is a symbol, and no writing in Greek.
_FEWEST_LETTERS = 4
# English tokenizers get up to 3.5 out of other European languages, and a language's own gets over 4.
_BYTES_IN_A_TOKEN = 3.7


def plain_backend(tokenizer: Any) -> Tokenizer:
    """A copy of a transformers tokenizer's core, which neither pads nor cuts."""
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_padding()
    backend.no_truncation()
    return backend


class Scripts:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer

    def reads(self, text: str) -> bool:
        """False for a text that is mostly in scripts that the model does not know."""
        if text.isascii():
            return True
        scripts = [script for script in map(_script, text) if script]
        foreign = [script for script in scripts if script != "LATIN"]
        if 2 * len(foreign) <= len(scripts) or (set(foreign) == {"GREEK"} and len(foreign) < _FEWEST_LETTERS):
            return True
        return 2 * sum(script not in self._known for script in foreign) <= len(scripts)

    def knows_language_of(self, texts: Sequence[str]) -> bool:
        """A tokenizer cuts a language that it never learned into scraps."""
        text = " ".join(texts)
        if not self.reads(text):
            return False
        tokens = len(self._tokenizer.encode(text, add_special_tokens=False).ids)
        return self._known != {"LATIN"} or len(text.encode()) >= _BYTES_IN_A_TOKEN * tokens

    @cached_property
    def _known(self) -> set[str]:
        ids = self._tokenizer.get_vocab(with_added_tokens=False).values()
        pieces = self._tokenizer.decode_batch([[number] for number in ids])
        counts = Counter(script for piece in pieces for script in set(map(_script, piece)) if script)
        many = {script for script, count in counts.items() if count >= _PIECES_OF_A_SCRIPT}
        own = {script for script, count in counts.items() if count >= _SHARE_OF_ITS_OWN_SCRIPT * len(pieces)}
        return many if len(many) >= _SCRIPTS_OF_A_MULTILINGUAL else own


@cache
def _script(character: str) -> str | None:
    """Unicode names a letter after its script. Japanese mixes three, which count as one."""
    if not character.isalpha():
        return None
    script = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "").partition(" ")[0]
    return "CJK" if script.startswith(("HIRAGANA", "KATAKANA")) else script
