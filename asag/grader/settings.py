"""Settings of the grader and of one training run."""

from typing import Any, Literal

from pydantic import Field

from asag.settings import Settings

DEFAULT_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"

Inputs = Literal["reference", "question", "both"]
Precision = Literal["auto", "float32", "bfloat16"]

# How an answer is put before the model.
READING = ("inputs", "max_tokens", "max_windows", "nearest_references")


class GraderSettings(Settings):
    """Those of `READING` default to what the model was trained with."""

    inputs: Inputs | None = None
    max_tokens: int | None = Field(default=None, ge=16)
    max_windows: int | None = Field(default=None, ge=1)
    nearest_references: int | None = Field(default=None, ge=0)
    precision: Precision = "auto"
    batch_tokens: int | None = Field(default=None, ge=1)
    trust_remote_code: bool = False
    allow_pickle: bool = False

    @property
    def reading(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in READING}


class TrialSettings(Settings):
    """One training run. A search may vary any of these."""

    seed: int = Field(default=1, ge=0, lt=2**32)
    epochs: int = Field(default=3, ge=1)
    learning_rate: float = Field(default=5e-5, gt=0)
    batch_size: int = Field(default=16, ge=1)
    weight_decay: float = Field(default=0.01, ge=0)
    adam_epsilon: float = Field(default=1e-8, gt=0)
    warmup: float = Field(default=0.1, ge=0, le=1)
    freeze_embeddings: bool = True
    frozen_layers: int = Field(default=0, ge=0)
    dropout: bool = True
    rationale_weight: float = Field(default=0.0, ge=0)
