"""What a model can read, as far as its vocabulary tells."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

# English vocabularies hold up to some hundred pieces of other scripts, met in names and formulas.
_PIECES_OF_A_KNOWN_SCRIPT, _SHARE_OF_A_SMALL_VOCABULARY = 1000, 0.1
# "λ" or "Δv" is a symbol, and no writing in Greek.
_FEWEST_LETTERS = 4
_BYTES_IN_A_TOKEN = 3.3


class Scripts:
    def __init__(self, tokenizer: Any) -> None:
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

    @cached_property
    def _known(self) -> set[str | None]:
        ids = self._tokenizer.get_vocab(with_added_tokens=False).values()
        pieces = self._tokenizer.decode_batch([[number] for number in ids])
        counts = Counter(script for piece in pieces for script in set(map(_script, piece)))
        least = min(_PIECES_OF_A_KNOWN_SCRIPT, _SHARE_OF_A_SMALL_VOCABULARY * len(pieces))
        return {script for script, count in counts.items() if count >= least}


@cache
def _script(character: str) -> str | None:
    """Unicode names a letter after its script. Japanese mixes three, which count as one."""
    if not character.isalpha():
        return None
    script = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "").partition(" ")[0]
    return "CJK" if script.startswith(("HIRAGANA", "KATAKANA")) else script


def knows_language_of(tokenizer: Any, texts: Sequence[str]) -> bool:
    """A tokenizer cuts a language that it never learned into scraps, or into unknown tokens."""
    ids = [token for of_text in tokenizer(list(texts), add_special_tokens=False)["input_ids"] for token in of_text]
    known = [token for token in ids if token != tokenizer.unk_token_id]
    is_scraps = len(" ".join(texts).encode()) < _BYTES_IN_A_TOKEN * len(ids)
    return not is_scraps and len(known) >= 0.9 * len(ids)
