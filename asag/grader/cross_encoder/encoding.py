"""Answers to token ids. The answer is the first text (the NLI premise) and its context the second."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from asag.grader.cross_encoder.long_references import MOST_PARTS, parts_of
from asag.grader.cross_encoder.tokens import Tokens
from asag.grader.interface import Encoded
from asag.grader.scores import Prepared
from asag.grader.settings import Inputs
from asag.grader.vocabulary import Scripts, plain_backend
from asag.tables import Row
from asag.text.spelling import Mending, mended, origins_of, typos_in, without_caps_lock

# A sweep puts each original beside every one of its attack items, and many attacks leave an answer as it was.
_REMEMBERED_TEXTS = 16_384
_WINDOW_OVERLAP = 4


class ModelInput(NamedTuple):
    """Token ids, of which the first `boundary` belong to the first segment."""

    ids: tuple[int, ...]
    boundary: int


@dataclass(slots=True)
class EncodedPair(Encoded):
    """The answer's tokens begin at `start`."""

    start: int

    @property
    def positions(self) -> slice:
        return slice(self.start, self.start + len(self.spans))

    @property
    def answer_ids(self) -> tuple[int, ...]:
        return self.input.ids[self.positions]

    def with_answer(self, answer_ids: Iterable[Any]) -> ModelInput:
        ids, boundary = self.input
        changed = (*ids[: self.start], *answer_ids, *ids[self.positions.stop :])
        return ModelInput(changed, boundary + len(changed) - len(ids))

    def keeping(self, keep: Iterable[Any]) -> ModelInput:
        return self.with_answer(compress(self.answer_ids, keep))

    def masked(self, keep: Iterable[Any], mask_id: int | None) -> ModelInput:
        return self.with_answer(token if kept else mask_id for token, kept in zip(self.answer_ids, keep, strict=True))


class PairEncoder:
    """`in_parts` ends each part of a long reference as an input ends, and the network then reads each part alone."""

    def __init__(
        self,
        tokenizer: Any,
        inputs: Inputs,
        max_tokens: int,
        mends_typos: int = 0,
        nearest_references: int = 0,
        max_windows: int = 1,
        in_parts: bool = False,
    ) -> None:
        self.in_parts = in_parts
        self._nearest_references = nearest_references
        self._max_windows = max_windows
        self.mends_typos = mends_typos
        self.inputs = inputs
        self.max_tokens = max_tokens
        self.pad_id: int = tokenizer.pad_token_id or 0
        unknown_id = self.pad_id if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        self.mask_id: int = unknown_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
        backend = plain_backend(tokenizer)
        self._tokens = Tokens(backend, dict.fromkeys(tokenizer.all_special_ids, unknown_id))
        self.__setstate__({})

        probe = backend.encode("a", "a")
        first, second = ([i for i, text in enumerate(probe.sequence_ids) if text == side] for side in (0, 1))
        self._opening = probe.ids[: first[0]]
        self._separator = probe.ids[first[-1] + 1 : second[0]]
        self._closing = probe.ids[second[-1] + 1 :]
        types = probe.type_ids if "token_type_ids" in tokenizer.model_input_names else [0] * len(probe.ids)
        # XLNet's last token has a type of its own.
        self.second_type, self.last_type = types[second[0]], types[-1]
        self._scripts = Scripts(backend)
        self._room = max_tokens - len(self._opening) - len(self._separator) - len(self._closing)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_context_ids", "_prepared")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Sets up what a pickle loses."""
        vars(self).update(state)
        self._context_ids = lru_cache(maxsize=4096)(self._encode_context)
        self._prepared: dict[Hashable, Prepared] = {}

    def reads(self, text: str) -> bool:
        return self._scripts.reads(text)

    def prepare(self, rows: Sequence[Row]) -> list[Prepared]:
        if len(self._prepared) > _REMEMBERED_TEXTS:
            self._prepared.clear()
        keys = [(self.mends_typos, row["answer"], row.get("question"), *(row.get("references") or ())) for row in rows]
        new = {key: row for key, row in zip(keys, rows, strict=True) if key not in self._prepared}
        answers = self._tokens.ids(map(self._as_read, new.values()))
        self._prepared.update(zip(new, map(self._beside_context, answers, new.values()), strict=True))
        return [self._prepared[key] for key in keys]

    def encode(self, rows: Sequence[Row]) -> list[EncodedPair]:
        return [self._encode(row) for row in rows]

    def to_arrow(self, inputs: Sequence[ModelInput]) -> pa.Array:
        ends = np.cumsum([0, *(len(item.ids) for item in inputs)])
        ids = np.fromiter(chain.from_iterable(item.ids for item in inputs), np.int32, ends[-1])
        boundaries = pa.array([item.boundary for item in inputs], pa.int32())
        return pa.StructArray.from_arrays([pa.LargeListArray.from_arrays(ends, ids), boundaries], ModelInput._fields)

    def from_arrow(self, inputs: pa.Array) -> list[ModelInput]:
        ids, boundaries = inputs.flatten()
        flat, ends = tuple(ids.values.to_numpy().tolist()), ids.offsets.to_pylist()
        places = zip(pairwise(ends), boundaries.to_pylist(), strict=True)
        return [ModelInput(flat[start:end], boundary) for (start, end), boundary in places]

    def answer_places(self, item: ModelInput) -> slice:
        return slice(len(self._opening), item.boundary - len(self._separator))

    def part_sizes(self, ids: np.ndarray, lengths: np.ndarray, boundaries: np.ndarray) -> np.ndarray:
        """For inputs that are laid end to end, the tokens of each part of each one's context, and then zeros."""
        sizes, stops = np.zeros((len(lengths), MOST_PARTS), np.int64), lengths.cumsum()
        starts, ends = stops - lengths + boundaries, np.flatnonzero(ids == self._closing[-1]) + 1
        owners = stops.searchsorted(ends)
        ends, owners = (it[ends > starts[owners]] for it in (ends, owners))
        numbers = np.arange(len(owners)) - owners.searchsorted(owners)
        sizes[owners, numbers] = ends - np.where(numbers, np.roll(ends, 1), starts[owners])
        return sizes

    def token_ids(self, text: str) -> list[int]:
        return self._tokens.ids([text])[0]

    def vocabulary(self) -> list[str]:
        return list(self._tokens.backend.get_vocab(with_added_tokens=False))

    def _as_read(self, row: Row) -> str:
        answer = without_caps_lock(row["answer"])
        return mended(answer, self._mendings(answer, row))

    def _mendings(self, answer: str, row: Row) -> list[Mending]:
        return typos_in(answer, " ".join(context_of(row, "both")), self.mends_typos) if self.mends_typos else []

    def _encode(self, row: Row) -> EncodedPair:
        answer = without_caps_lock(row["answer"])
        mendings = self._mendings(answer, row)
        ids, spans = self._tokens.with_spans(mended(answer, mendings))
        if mendings:
            origins = origins_of(answer, mendings)
            spans = [(origins[start], max(origins[end], origins[start] + 1)) for start, end in spans]
        pair = self._beside_context(ids, row)
        places = self.answer_places(pair.input)
        read = spans[: places.stop - places.start]
        return EncodedPair(pair.input, pair.truncated, pair.context_truncated, pair.windows, read, places.start)

    def _beside_context(self, answer: list[int], row: Row) -> Prepared:
        question, reference = self._context_for(row, self._room - len(answer))
        if len(answer) + len(question) + len(reference) <= self._room:
            first = (*self._opening, *answer, *self._separator)
            whole = ModelInput((*first, *question, *reference, *self._closing), len(first))
            return Prepared(whole, False, False, 1 if answer else 0)
        # A long context never pushes the answer out: it gives way down to half the room, and the answer takes windows.
        context_length = len(question) + len(reference)
        context_room = min(context_length, max(self._room - len(answer), self._room // 2))
        answer_room = self._room - context_room
        kept = most_tokens(self._max_windows, answer_room)
        context = (question + reference[:context_room])[-context_room:]
        first = (*self._opening, *answer[:kept], *self._separator)
        return Prepared(
            input=ModelInput((*first, *context, *self._closing), len(first)),
            truncated=len(answer) > kept,
            context_truncated=context_length > context_room,
            windows=count_windows(min(len(answer), kept), answer_room) if answer else 0,
        )

    def _context_for(self, row: Row, room: int) -> tuple[list[int], list[int]]:
        question, reference = context_of(row, self.inputs, self._nearest_references)
        # References are alternatives, so the sentences of two must not be averaged.
        parts = parts_of(nearest_first(row["answer"], row["references"])[0]) if self.in_parts and reference else ()
        if not parts:
            return self._context_ids(question, reference)
        if len(ids := self._ids_of_parts(question, parts)) > room:
            # Each part is read beside every window of the answer, so two must do.
            half = len(parts) // 2
            ids = self._ids_of_parts(question, (" ".join(parts[:half]), " ".join(parts[half:])))
        return [], ids

    def _ids_of_parts(self, question: str, parts: Sequence[str]) -> list[int]:
        ended = chain.from_iterable(chain(*self._context_ids(question, part), self._closing) for part in parts)
        return list(ended)[: -len(self._closing)]

    def _encode_context(self, question: str, reference: str) -> tuple[list[int], list[int]]:
        ids, spans = self._tokens.with_spans(f"{question} {reference}")
        cut = sum(end <= len(question) for _, end in spans)
        return ids[:cut], ids[cut:]


def count_windows(tokens: Any, room: Any) -> Any:
    """Of one answer, or of arrays of them."""
    return 1 - (tokens > room) * ((room - tokens) // _stride(room))


def most_tokens(windows: int, room: int) -> int:
    return room + (windows - 1) * _stride(room)


def _stride(room: int) -> int:
    return room - room // _WINDOW_OVERLAP


def context_of(row: Row, inputs: Inputs, nearest: int = 0) -> tuple[str, str]:
    """The question and the joined references: all, or the `nearest`. A row that lacks one falls back on the other."""
    references = row.get("references") or ()
    if nearest and len(references) > 1:
        references = nearest_first(row["answer"], references)[:nearest]
    question, reference = row.get("question") or "", " ".join(references)
    if inputs == "reference" and reference:
        return "", reference
    if inputs == "question" and question:
        return question, ""
    return question, reference


def nearest_first(answer: str, references: Sequence[str]) -> list[str]:
    said = _terms(answer)
    return sorted(references, key=lambda text: -len(said & _terms(text)) / (len(said | _terms(text)) or 1))


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[object]:
    """Words, and pairs of neighbours, which tell "A is in B's path" from "B is in A's path"."""
    words = re.findall(r"\w+", text.lower())
    return frozenset([*words, *pairwise(words)])
