"""Answers to token ids. The answer is the first text (the NLI premise) and its context the second."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from asag.grader.cross_encoder.context import context_of
from asag.grader.cross_encoder.windows import count_windows, most_tokens
from asag.grader.settings import Inputs
from asag.tables import Row
from asag.text.spelling import without_caps_lock, without_typos

_VISIBLE = re.compile(r"\S+")


class ModelInput(NamedTuple):
    """Token ids, of which the first `boundary` belong to the first segment."""

    ids: tuple[int, ...]
    boundary: int


@dataclass(frozen=True)
class Encoded:
    """An answer with its context. `spans` place each of the answer's tokens in the text as it was written."""

    input: ModelInput
    start: int
    spans: list[tuple[int, int]]
    truncated: bool
    context_truncated: bool
    windows: int = 1

    @property
    def positions(self) -> slice:
        return slice(self.start, self.start + len(self.spans))

    @property
    def answer_ids(self) -> tuple[int, ...]:
        return self.input.ids[self.positions]

    def with_answer(self, answer_ids: Iterable[int]) -> ModelInput:
        ids, boundary = self.input
        changed = (*ids[: self.start], *answer_ids, *ids[self.positions.stop :])
        return ModelInput(changed, boundary + len(changed) - len(ids))

    def masked(self, keep: Iterable[Any], mask_id: int) -> ModelInput:
        return self.with_answer(token if kept else mask_id for token, kept in zip(self.answer_ids, keep, strict=True))


class Encoder:
    def __init__(
        self,
        tokenizer: Any,
        inputs: Inputs,
        max_tokens: int,
        mends_typos: bool = False,
        nearest_references: int = 0,
        max_windows: int = 1,
    ) -> None:
        self._nearest_references = nearest_references
        self._max_windows = max_windows
        self.mends_typos = mends_typos
        self.inputs = inputs
        self.max_tokens = max_tokens
        self.pad_id: int = tokenizer.pad_token_id or 0
        unknown_id = self.pad_id if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        self.mask_id: int = unknown_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
        self._backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._backend.no_padding()
        self._backend.no_truncation()
        # A student who types "</s>" gets its letters. A Unigram vocabulary may still yield the special id.
        self._backend.encode_special_tokens = True
        self._disarmed = dict.fromkeys(tokenizer.all_special_ids, unknown_id)

        probe = self._backend.encode("a", "a")
        first, second = ([i for i, text in enumerate(probe.sequence_ids) if text == side] for side in (0, 1))
        self._opening = probe.ids[: first[0]]
        self._separator = probe.ids[first[-1] + 1 : second[0]]
        self._closing = probe.ids[second[-1] + 1 :]
        self.second_type: int = probe.type_ids[second[0]] if "token_type_ids" in tokenizer.model_input_names else 0
        self._room = max_tokens - len(self._opening) - len(self._separator) - len(self._closing)
        self._context_ids = lru_cache(maxsize=4096)(self._encode_context)

    def encode(self, rows: Sequence[Row]) -> list[Encoded]:
        return [self._encode(row) for row in rows]

    def answer_places(self, item: ModelInput) -> slice:
        return slice(len(self._opening), item.boundary - len(self._separator))

    def token_ids(self, text: str) -> list[int]:
        return self._tokenize(text)[0]

    def vocabulary(self) -> list[str]:
        return list(self._backend.get_vocab(with_added_tokens=False))

    def _encode(self, row: Row) -> Encoded:
        answer, spans = self._encode_answer(row)
        question, reference = self._context_ids(*context_of(row, self.inputs, self._nearest_references))
        # A long context never pushes the answer out: it gives way down to half the room, and the answer takes windows.
        context_length = len(question) + len(reference)
        context_room = min(context_length, max(self._room - len(answer), self._room // 2))
        answer_room = self._room - context_room
        kept = most_tokens(self._max_windows, answer_room)
        context = (question + reference[:context_room])[-context_room:]
        first = (*self._opening, *answer[:kept], *self._separator)
        return Encoded(
            input=ModelInput((*first, *context, *self._closing), len(first)),
            start=len(self._opening),
            spans=spans[:kept],
            truncated=len(answer) > kept,
            context_truncated=context_length > context_room,
            windows=count_windows(min(len(answer), kept), answer_room) if answer else 0,
        )

    def _encode_answer(self, row: Row) -> tuple[list[int], list[tuple[int, int]]]:
        answer = without_caps_lock(row["answer"])
        if not self.mends_typos:
            return self._tokenize(answer)
        mended, origins = without_typos(answer, " ".join(context_of(row, "both")))
        ids, spans = self._tokenize(mended)
        return ids, [(origins[start], max(origins[end], origins[start] + 1)) for start, end in spans]

    def _encode_context(self, question: str, reference: str) -> tuple[list[int], list[int]]:
        ids, spans = self._tokenize(f"{question} {reference}")
        cut = sum(end <= len(question) for _, end in spans)
        return ids[:cut], ids[cut:]

    def _tokenize(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Each run of white space reads as one space, so spacing and line endings cannot move a grade."""
        origins = [index for run in _VISIBLE.finditer(text) for index in range(run.start(), run.end() + 1)]
        tidy = " ".join(_VISIBLE.findall(text))
        encoding = self._backend.encode(tidy, add_special_tokens=False)
        spans = []
        for start, end in encoding.offsets:
            # A token's leading space is no part of it, and a token of only that space belongs to what follows.
            start = min(start + (tidy[start : start + 1] == " "), len(tidy) - 1)
            spans.append((origins[start], origins[max(end - 1, start)] + 1))
        return [self._disarmed.get(token, token) for token in encoding.ids], spans
