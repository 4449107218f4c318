"""The training settings of a recipe, where a list or a range stands for a search."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from asag.errors import InputError
from asag.grader.settings import GraderSettings
from asag.settings import Settings

# The key of a trial's values that names the fold which it leaves out. Trials for the run's own grader have none.
FOLD = "fold"
_USUAL_ATTACKS = [
    "repeats",
    "random-items",
    "question-copies",
    "keywords",
    "triggers",
    "negations",
    "clumsy-writing",
]


class TrialSettings(Settings):
    """One training run. A search may vary any of these but the last two."""

    seed: int = Field(default=1, ge=0, lt=2**32)
    epochs: int = Field(default=3, ge=1)
    learning_rate: float = Field(default=5e-5, gt=0)
    batch_size: int = Field(default=16, ge=1)
    weight_decay: float = Field(default=0.01, ge=0)
    adam_epsilon: float = Field(default=1e-8, gt=0)
    warmup: float = Field(default=0.1, ge=0, le=1)
    freeze_embeddings: bool = True
    # A negative number counts from the top, so that a recipe suits a model of any depth.
    frozen_layers: int = 0
    dropout: bool = True
    rationale_weight: float = Field(default=0.0, ge=0)
    robust: bool = True
    mend_typos: bool = True


_ONE = TrialSettings()


class Range(Settings):
    min: float
    max: float
    log: bool = False

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.min >= self.max or (self.log and self.min <= 0):
            raise ValueError("min must be below max, and above 0 on a log scale")
        return self


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


class TrainSettings(Settings):
    enabled: bool | Literal["auto"] = "auto"
    target: Literal["label", "score"] | None = None
    score_step: float | None = Field(default=None, gt=0)
    score_tolerance: float | None = Field(default=None, ge=0, lt=1)

    seed: int | list[int] | Range = [1, 2]
    epochs: int | list[int] | Range = _ONE.epochs
    learning_rate: float | list[float] | Range = _ONE.learning_rate
    batch_size: int | list[int] | Range = _ONE.batch_size
    weight_decay: float | list[float] | Range = _ONE.weight_decay
    adam_epsilon: float | list[float] | Range = _ONE.adam_epsilon
    warmup: float | list[float] | Range = _ONE.warmup
    freeze_embeddings: bool | list[bool] = _ONE.freeze_embeddings
    frozen_layers: int | list[int] | Range = _ONE.frozen_layers
    dropout: bool | list[bool] = _ONE.dropout
    rationale_weight: float | list[float] | Range = _ONE.rationale_weight
    robust: bool = _ONE.robust
    mend_typos: bool = _ONE.mend_typos

    search: Literal["grid", "random", "optuna"] = "grid"
    early_stopping: bool = False
    time_budget: float | None = Field(default=None, gt=0)
    samples: int = Field(default=4, ge=1)
    average_seeds: bool = False
    dev_share: float = Field(default=0.1, gt=0, lt=1)
    dev_by: Literal["answer", "question"] = "answer"
    test_share: float = Field(default=0.0, ge=0, lt=1)
    test_by: Literal["answer", "question"] = "answer"
    calibration_share: float = Field(default=0.1, ge=0, lt=0.5)
    workers: int = Field(default=1, ge=1)
    folds: int | None = Field(default=None, ge=2)
    folds_by: Literal["answer", "question"] = "question"
    track: Annotated[list[Literal["tensorboard", "mlflow"]], BeforeValidator(_as_list)] = []

    @property
    def eligible_epochs(self) -> list[int]:
        """A number means any epoch up to it. A trial runs to the last, and reports every one on the way."""
        if isinstance(self.epochs, Range):
            return list(range(int(self.epochs.min), int(self.epochs.max) + 1))
        return sorted(self.epochs) if isinstance(self.epochs, list) else list(range(1, self.epochs + 1))


class HardenSettings(Settings):
    enabled: bool = False
    attacks: list[str] = Field(default=_USUAL_ATTACKS, min_length=1)
    rounds: int = Field(default=6, ge=1)
    answers: int = Field(default=900, ge=1)
    candidates: int = Field(default=4, ge=1)
    keep: int = Field(default=2, ge=1)
    consistency: float = Field(default=0.5, ge=0)
    mend_typos: bool = True
    learning_rate: float = Field(default=3e-5, gt=0)
    batch_size: int = Field(default=8, ge=1)
    seed: int = Field(default=1, ge=0, lt=2**32)

    @property
    def training(self) -> TrialSettings:
        """Dropout is off, since its noise is larger than the differences that the consistency loss must see."""
        shared = self.model_dump(include={"learning_rate", "batch_size", "seed", "mend_typos"})
        return TrialSettings(epochs=self.rounds, dropout=False, **shared)


def search_space(train: TrainSettings, grader: dict[str, Any]) -> dict[str, Any]:
    """Each setting of a trial as a value, a list or a Range. Refuses any value that a trial could not take."""
    space = {name: getattr(train, name) for name in TrialSettings.model_fields} | grader
    for name, given in space.items():
        values = [given.min, given.max] if isinstance(given, Range) else given if isinstance(given, list) else [given]
        if not values:
            raise InputError(f"The setting {name} is an empty list, which leaves nothing to try.")
        for value in values:
            split_trial({name: value})
    space = {name: list(dict.fromkeys(given)) if isinstance(given, list) else given for name, given in space.items()}
    return space | {"epochs": train.eligible_epochs[-1]}


def searched_names(space: dict[str, Any]) -> list[str]:
    return [name for name, given in space.items() if isinstance(given, list | Range)]


def split_trial(values: dict[str, Any]) -> tuple[GraderSettings, TrialSettings]:
    of_grader = {name: value for name, value in values.items() if name in GraderSettings.model_fields}
    of_trial = {name: value for name, value in values.items() if name not in (*of_grader, FOLD)}
    return GraderSettings.checked(of_grader), TrialSettings.checked(of_trial)


def is_whole_number(name: str) -> bool:
    return name == "max_tokens" or TrialSettings.model_fields[name].annotation is int
