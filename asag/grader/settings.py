"""How a grader reads and computes."""

from typing import Any, Literal

from pydantic import Field

from asag.settings import Settings

DEFAULT_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"

Inputs = Literal["reference", "question", "both"]
Precision = Literal["auto", "float32", "bfloat16", "float16"]

# How an answer is put before the model.
INPUT_SETTINGS = ("inputs", "max_tokens", "max_windows", "nearest_references")


class GraderSettings(Settings):
    """Those of `INPUT_SETTINGS` default to what the model was trained with."""

    inputs: Inputs | None = None
    max_tokens: int | None = Field(default=None, ge=16)
    max_windows: int | None = Field(default=None, ge=1)
    nearest_references: int | None = Field(default=None, ge=0)
    precision: Precision = "auto"
    batch_tokens: int | None = Field(default=None, ge=1)
    shortcuts: bool = True
    trust_remote_code: bool = False
    allow_pickle: bool = False

    @property
    def input_settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in INPUT_SETTINGS}
