"""A user's own grader: a function from a list of rows to each one's probability of being correct."""

import inspect
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import logit

from asag.draws import digest
from asag.errors import GraderError, InputError
from asag.grader.interface import Encoded, Profile, ScoringGrader
from asag.grader.scores import BLANK_LOG_ODDS, Prepared
from asag.grader.settings import GraderSettings
from asag.plugins import load_plugin
from asag.scale import Scale
from asag.tables import ANSWERS, Row
from asag.text import word_spans

Function = Callable[[list[Row]], Iterable[float]]

_ROWS_IN_A_CALL = 256
_VISIBLE = re.compile(r"\S+")


class TextInput(NamedTuple):
    question_id: str | None
    question: str | None
    references: tuple[str, ...]
    answer: str

    @classmethod
    def of(cls, row: Row) -> "TextInput":
        return cls(row.get("question_id"), row.get("question"), tuple(row.get("references") or ()), row["answer"])

    def row(self) -> Row:
        return self._asdict() | {"references": list(self.references)}


@dataclass(slots=True)
class EncodedText(Encoded):
    """Its tokens are its words and its runs of punctuation."""

    def keeping(self, keep: Iterable[Any]) -> TextInput:
        answer, text = self.input.answer, ""
        last_end, follows_gap = 0, False
        for (start, end), is_kept in zip(self.spans, keep, strict=True):
            if is_kept:
                space = answer[last_end:start]
                if follows_gap and not text:
                    space = ""
                elif follows_gap and not space and answer[start].isalnum():
                    # Without the "<" of "x<y", the two words would run together.
                    space = " "
                text += space + answer[start:end]
            last_end, follows_gap = end, not is_kept
        return self.input._replace(answer=text + answer[last_end:])


class TextEncoder:
    """For a grader that takes text as it stands."""

    inputs = None
    mask_id = None

    def prepare(self, rows: Sequence[Row]) -> list[Prepared]:
        return [Prepared(TextInput.of(row), False, False, _windows(row)) for row in rows]

    def encode(self, rows: Sequence[Row]) -> list[EncodedText]:
        return [EncodedText(TextInput.of(row), False, False, _windows(row), _tokens(row["answer"])) for row in rows]

    def to_arrow(self, inputs: Sequence[TextInput]) -> pa.Array:
        return pa.array([item.row() for item in inputs], pa.struct(map(ANSWERS.field, TextInput._fields)))

    def from_arrow(self, inputs: pa.Array) -> list[TextInput]:
        return list(map(TextInput.of, inputs.to_pylist()))


def _windows(row: Row) -> int:
    return 1 if row["answer"].strip() else 0


def _tokens(answer: str) -> list[tuple[int, int]]:
    tokens, position = [], 0
    for start, end in word_spans(answer):
        tokens += [*(run.span() for run in _VISIBLE.finditer(answer, position, start)), (start, end)]
        position = end
    return tokens + [run.span() for run in _VISIBLE.finditer(answer, position)]


class FunctionGrader(ScoringGrader):
    def __init__(self, function: Function) -> None:
        super().__init__(TextEncoder())
        self._function = function

    def run(self, inputs: Sequence[TextInput]) -> list[list[float]]:
        calls = (inputs[start : start + _ROWS_IN_A_CALL] for start in range(0, len(inputs), _ROWS_IN_A_CALL))
        probabilities = np.concatenate([self._ask([item.row() for item in call]) for call in calls])
        # A plain 0 or 1 would have infinite log-odds, which no explainer could share out.
        return [[odds, 0.0, odds] for odds in logit(probabilities).clip(BLANK_LOG_ODDS, -BLANK_LOG_ODDS).tolist()]

    def _ask(self, rows: list[Row]) -> np.ndarray:
        given = self._function(rows)
        if not isinstance(given, Iterable):
            raise InputError(f"The grader must return a probability for each row, and returned {type(given).__name__}.")
        probabilities = np.array(list(given), dtype=float)
        if probabilities.shape != (len(rows),):
            raise InputError(f"The grader was given {len(rows)} rows, and must return one probability for each.")
        if len(outside := probabilities[(probabilities < 0) | (probabilities > 1)]):
            raise GraderError(f"The grader returned {outside[0]:g}, which is no probability between 0 and 1.")
        return probabilities


class FunctionSource:
    """Workers import the function by its name, so the run folder holds nothing of it."""

    abilities = FunctionGrader.abilities
    folder: Path | None = None
    model_type: str | None = None
    scale = Scale()
    trained = True
    own_settings: dict[str, Any] = {}

    def __init__(self, function: str | Function, settings: GraderSettings) -> None:
        self._name = str(function)
        self._function = load_plugin("grader", function) if isinstance(function, str) else function
        if not callable(self._function):
            raise InputError(f"The grader {function} is not a function.")

    def fingerprint(self) -> str:
        """With its module's code, so that the grades of two versions never mix in one run."""
        # A partial, or an object of a library's class, is defined in one module and set up in another.
        modules = [sys.modules.get(self._name.partition(":")[0]), inspect.getmodule(self._function)]
        files = filter(None, (getattr(module, "__file__", None) for module in modules))
        return digest(self._name, [Path(file).read_bytes().hex() for file in files])

    def resolve(self, settings: GraderSettings) -> GraderSettings:
        for name, value in settings.input_settings.items():
            if value is not None:
                raise InputError(f"The setting {name} does not apply to a function, which is given each row whole.")
        return settings

    def profile(self, settings: GraderSettings) -> Profile:
        return Profile(TextEncoder())

    def load(self, settings: GraderSettings, device: str | None) -> FunctionGrader:
        self.resolve(settings)
        return FunctionGrader(self._function)
