"""Whether and how a grader is hardened."""

from pydantic import Field

from asag.settings import Settings
from asag.training.settings import TrialSettings

# Padding, borrowing, insertions and substitutions are left out, to show how far hardening carries to new attacks.
_TRAINED_ON = ["repeats", "random-items", "question-copies", "keywords", "triggers", "negations", "clumsy-writing"]


class HardenSettings(Settings):
    enabled: bool = False
    attacks: list[str] = Field(default=_TRAINED_ON, min_length=1)
    rounds: int = Field(default=6, ge=1)
    answers: int = Field(default=900, ge=1)
    candidates: int = Field(default=4, ge=1)
    keep: int = Field(default=2, ge=1)
    consistency: float = Field(default=0.5, ge=0)
    anchor: float = Field(default=0.5, ge=0)
    mend_typos: bool = True
    learning_rate: float = Field(default=3e-5, gt=0)
    batch_size: int = Field(default=8, ge=1)
    seed: int = Field(default=1, ge=0, lt=2**32)

    @property
    def training(self) -> TrialSettings:
        """Dropout is off, since its noise is larger than the differences that the consistency loss must see."""
        shared = self.model_dump(include={"learning_rate", "batch_size", "seed"})
        return TrialSettings(epochs=self.rounds, dropout=False, **shared)
