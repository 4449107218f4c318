"""What a grader can do. Stages, explainers and attacks ask for the least that they need, and never for a kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
import pyarrow as pa

from asag.errors import GraderError, InputError
from asag.grader.calibration import Calibration
from asag.grader.scores import Prepared, Score, blank_outputs, read_scores
from asag.grader.settings import GraderSettings, Inputs
from asag.scale import Scale
from asag.tables import Row

if TYPE_CHECKING:
    import torch

# Stands for an embedding of all zeros, which no vocabulary holds.
ZERO_ID = -1
_REMEMBERED_INPUTS = 100_000


class Ability(Enum):
    """What a grader may do besides scoring, which every grader does."""

    MASKS = "can mask tokens"
    GRADIENTS = "has gradients"
    TRAINS = "can be trained"


def require(abilities: frozenset[Ability], needed: Ability | None, what: str) -> None:
    if needed and needed not in abilities:
        raise InputError(f"{what} needs a grader that {needed.value}, which this grader lacks.")


@dataclass(slots=True)
class Encoded(Prepared, ABC):
    """An answer that can be varied. `spans` place each of its tokens in the text as it was written."""

    spans: list[tuple[int, int]]

    @abstractmethod
    def keeping(self, keep: Iterable[Any]) -> Hashable:
        """The input with the other tokens left out."""

    def masked(self, keep: Iterable[Any], mask_id: int | None) -> Hashable:
        """The input with `mask_id` in place of the other tokens. A grader that cannot mask leaves them out."""
        return self.keeping(keep)


class Encoder(Protocol):
    """A grader's text work. It holds no weights and can be pickled, so that it can run far from the model.

    `inputs` is what must stand beside an answer, or None if the grader takes whatever there is.
    `reads` is false for a text in a script that the model does not know.
    """

    @property
    def inputs(self) -> Inputs | None: ...
    @property
    def mask_id(self) -> int | None: ...
    def reads(self, text: str, /) -> bool: ...
    def prepare(self, rows: Sequence[Row]) -> Sequence[Prepared]: ...
    def encode(self, rows: Sequence[Row]) -> Sequence[Encoded]: ...
    def to_arrow(self, inputs: Sequence[Any]) -> pa.Array: ...
    def from_arrow(self, inputs: pa.Array) -> list[Any]: ...


class Store(Protocol):
    """What a grader needs of a run folder, to keep there what it has paid for."""

    def exists(self, name: str) -> bool: ...
    def files(self, folder: str) -> list[str]: ...
    def read_json(self, name: str) -> Any: ...
    def write_json(self, name: str, value: Any) -> None: ...


@dataclass(eq=False)
class Profile:
    """All of a grader but its model, which is all that text work needs."""

    encoder: Encoder
    scale: Scale = field(default_factory=Scale)
    calibration: Calibration = field(default_factory=Calibration)
    trained: bool = True
    hardened_against: list[str] = field(default_factory=list)
    trained_against: list[str] = field(default_factory=list)


@dataclass(eq=False)
class ScoringGrader(Profile, ABC):
    """Enough to grade, for every attack but the trigger search, and for explainers that leave words out."""

    abilities: ClassVar[frozenset[Ability]] = frozenset()
    _remembered: dict[Hashable, list[float]] = field(default_factory=dict, init=False, repr=False)

    @abstractmethod
    def run(self, inputs: Sequence[Any]) -> list[list[float]]:
        """For each of the encoder's inputs: the log-odds of its expected credit, and then each class's logit."""

    def score(self, rows: Sequence[Row], encoded: Sequence[Prepared] | None = None) -> list[Score]:
        answers = encoded or self.encoder.prepare(rows)
        outputs = self.outputs([answer.input for answer in answers], [answer.windows > 0 for answer in answers])
        seen = list(map(self.calibration.has_seen, rows))
        return read_scores(outputs, answers, seen, [row.get("max_score") for row in rows], self.scale, self.calibration)

    def outputs(self, inputs: Sequence[Hashable], written: Sequence[bool]) -> np.ndarray:
        """A row for each input. One that is not `written` is a blank answer, which never meets the model."""
        found, blank = iter(self._recall(list(compress(inputs, written)))), blank_outputs(self.scale)
        return np.reshape([next(found) if is_written else blank for is_written in written], (-1, len(blank)))

    def outputs_of_column(self, inputs: pa.Array, written: np.ndarray) -> np.ndarray:
        """The same, for inputs as the encoder's `to_arrow` gives them."""
        return self.outputs(self.encoder.from_arrow(inputs), written.tolist())

    def log_odds(self, inputs: Sequence[Hashable]) -> np.ndarray:
        """The explained quantity for each input."""
        return np.array([log_odds for log_odds, *_ in self._recall(inputs)])

    @property
    def state_space(self) -> str:
        """The same for graders whose `states` mean the same."""
        return ""

    def states(self, inputs: Sequence[Hashable]) -> np.ndarray:
        """For each input, numbers that say how the model understood it. A grader that has none gives no columns."""
        return np.empty((len(inputs), 0), np.float32)

    def work_for(self, run: Store) -> None:
        """Is told the run that it grades for, before any work."""

    def remember(self, inputs: Sequence[Hashable], outputs: Sequence[list[float]]) -> None:
        """Takes outputs that `run` gave earlier, so that it is not asked for them again."""
        usable = np.all(np.isfinite(outputs), axis=1).ravel()
        self._remembered.update(compress(zip(inputs, outputs, strict=True), usable))
        if not usable.all():
            raise GraderError("The grader's output is not a finite number (NaN or infinity).")

    def forget(self) -> None:
        """Drops remembered outputs, as it must once the weights have changed."""
        self._remembered.clear()

    def _recall(self, inputs: Sequence[Hashable]) -> list[list[float]]:
        """An input that was seen lately is not run again."""
        if len(self._remembered) > _REMEMBERED_INPUTS:
            self.forget()
        if new := [item for item in dict.fromkeys(inputs) if item not in self._remembered]:
            self.remember(new, self.run(new))
        return [self._remembered[item] for item in inputs]


class TokenEncoder(Encoder, Hashable, Protocol):
    @property
    def mask_id(self) -> int: ...
    @property
    def pad_id(self) -> int: ...
    def token_ids(self, text: str) -> list[int]: ...
    def vocabulary(self) -> list[str]: ...


class MaskingGrader(ScoringGrader):
    """Reads token ids, so that an explainer can hide a token and leave the others in place."""

    abilities = frozenset({Ability.MASKS})
    encoder: TokenEncoder


class GradientGrader(MaskingGrader):
    """`network.embed(batch.ids)` gives embeddings, and `network(batch, embeddings)` the log-odds of each input."""

    abilities = MaskingGrader.abilities | {Ability.GRADIENTS}
    network: Any
    device: "torch.device"
    batch_tokens: int

    @abstractmethod
    def collate(self, inputs: Sequence[Any]) -> Any: ...

    @abstractmethod
    def map_batches(
        self, compute: Callable[[list[int], Any], "torch.Tensor"], inputs: Sequence[Any]
    ) -> list[np.ndarray]:
        """Each input's row of what `compute` gives for its batch. `compute` is also told the places of the inputs.

        Batches keep to the token budget. One that runs out of memory is halved, unless it is a single input.
        """


class GraderSource(ABC):
    """A grader that has been found and not yet loaded, which is enough to check and plan a job.

    `folder` holds the files that workers need, if there are any. `own_settings` are those that it was trained with.
    `model_type` is the architecture of one that runs on torch. Any other has no device and no precision.
    One that `is_remote` gets a single worker, so that its limits hold for the whole job.
    """

    abilities: frozenset[Ability] = frozenset()
    folder: Path | None = None
    model_type: str | None = None
    scale = Scale()
    trained = True
    own_settings: dict[str, Any] = {}
    is_remote = False

    @abstractmethod
    def fingerprint(self) -> str: ...

    @abstractmethod
    def resolve(self, settings: GraderSettings) -> GraderSettings:
        """Fills in what the settings leave open, so that a worker needs no file that they name."""

    @abstractmethod
    def profile(self, settings: GraderSettings) -> Profile: ...

    @abstractmethod
    def load(self, settings: GraderSettings, device: str | None) -> ScoringGrader: ...

    def for_training(self) -> "GraderSource":
        """The same model, as the kind of grader that training would make of it."""
        return self

    def verify(self, settings: GraderSettings) -> None:  # noqa: B027
        """Refuses a model that asag would misread. It may be slow, and is called once for a run."""

    def knows_language_of(self, texts: Sequence[str]) -> bool:
        """True where there is no telling."""
        return True

    def announce(self, passes: int, run: Store) -> list[str]:
        """What the user must be told before this much work begins. It may refuse the work."""
        return []
