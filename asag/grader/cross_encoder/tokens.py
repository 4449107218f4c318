"""Texts to tokens. Each run of white space reads as one space, so spacing and line endings cannot move a grade."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, product
from typing import Any

from tokenizers import Tokenizer

Spans = list[tuple[int, int]]

_VISIBLE = re.compile(r"\S+")
_REMEMBERED_WORDS = 65_536
# Every kind of word, before and after every other.
_PROBE = " ".join(chain.from_iterable(product(["of", "the", "Zqx", "12", "it's", "'s", ".", "(a)", "-"], repeat=2)))


class Tokens:
    """Students write the same few thousand words, so each is tokenised once, if the tokenizer reads word by word.

    `disarmed` gives the id that takes the place of each special one.
    """

    def __init__(self, backend: Tokenizer, disarmed: dict[int, int]) -> None:
        self.backend, self._disarmed = backend, disarmed
        self.__setstate__({})
        self._is_wordwise = self._reads_word_by_word()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_word_ids", "_word_spans")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Sets up what a pickle loses."""
        vars(self).update(state)
        # A student who types "</s>" gets its letters. A Unigram vocabulary may still yield the special id.
        self.backend.encode_special_tokens = True
        self._word_ids = lru_cache(_REMEMBERED_WORDS)(lambda word: tuple(self._whole_ids([word])[0]))
        self._word_spans = lru_cache(_REMEMBERED_WORDS)(lambda word: tuple(self._whole(word)[1]))

    def ids(self, texts: Iterable[str]) -> list[list[int]]:
        tidied = list(map(_tidy, texts))
        whole = iter(self._whole_ids([text for text in tidied if not self._goes_by_word(text)]))
        return [self._ids_by_word(text) if self._goes_by_word(text) else next(whole) for text in tidied]

    def with_spans(self, text: str) -> tuple[list[int], Spans]:
        """The ids, and where each token stands in the text."""
        tidy = _tidy(text)
        ids, spans = self._by_word(tidy) if self._goes_by_word(tidy) else self._whole(tidy)
        if text.startswith(tidy):
            return ids, spans
        origins = list(chain.from_iterable(range(run.start(), run.end() + 1) for run in _VISIBLE.finditer(text)))
        return ids, [(origins[start], origins[end - 1] + 1) for start, end in spans]

    def _goes_by_word(self, tidy: str) -> bool:
        """A normaliser may drop any other character, or join it to the space before it."""
        return self._is_wordwise and tidy.isascii() and tidy.isprintable()

    def _ids_by_word(self, tidy: str) -> list[int]:
        return list(chain.from_iterable(map(self._word_ids, _words(tidy))))

    def _by_word(self, tidy: str) -> tuple[list[int], Spans]:
        spans, position = [], 0
        for word in _words(tidy):
            for start, end in self._word_spans(word):
                spans.append((position + start, position + end))
            position += len(word)
        return self._ids_by_word(tidy), spans

    def _whole_ids(self, texts: list[str]) -> list[list[int]]:
        encodings = self.backend.encode_batch_fast(texts, add_special_tokens=False) if texts else []
        return [self._without_specials(encoding.ids) for encoding in encodings]

    def _whole(self, tidy: str) -> tuple[list[int], Spans]:
        encoding, spans = self.backend.encode(tidy, add_special_tokens=False), []
        for start, end in encoding.offsets:
            # A token's leading space is no part of it, and a token of only that space belongs to what follows.
            start = min(start + 1 if tidy.startswith(" ", start) else start, len(tidy) - 1)
            spans.append((start, max(end, start + 1)))
        return self._without_specials(encoding.ids), spans

    def _without_specials(self, ids: list[int]) -> list[int]:
        return ids if self._disarmed.keys().isdisjoint(ids) else [self._disarmed.get(token, token) for token in ids]

    def _reads_word_by_word(self) -> bool:
        """No token can reach over a space, and a word gets the same tokens alone as among others."""
        cutter, added = self.backend.pre_tokenizer, self.backend.get_added_tokens_decoder().values()
        if cutter is None or any(token.content.strip() and not token.special for token in added):
            return False
        pieces = (_PROBE[start:end] for _, (start, end) in cutter.pre_tokenize_str(_PROBE))
        return not any(" " in piece[1:] for piece in pieces) and self._by_word(_PROBE) == self._whole(_PROBE)


def _tidy(text: str) -> str:
    return " ".join(text.split())


def _words(tidy: str) -> list[str]:
    """Each with the space before it, which many vocabularies hold as part of a token."""
    return tidy.replace(" ", "\n ").splitlines()
