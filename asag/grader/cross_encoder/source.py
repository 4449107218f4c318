"""A model's folder as a cross-encoder."""

from pathlib import Path

import torch

from asag.errors import InputError
from asag.grader import hardware
from asag.grader.cross_encoder import checkpoint
from asag.grader.cross_encoder.model import CrossEncoder, profile_of, resolve_settings
from asag.grader.cross_encoder.verification import verify
from asag.grader.default import default_folder
from asag.grader.interface import Profile
from asag.grader.settings import GraderSettings
from asag.grader.transformer import TransformerSource


def default_source(name: str, settings: GraderSettings) -> "CrossEncoderSource":
    return CrossEncoderSource(name, settings, default_folder(name))


class CrossEncoderSource(TransformerSource):
    abilities = CrossEncoder.abilities

    def __init__(self, name: str, settings: GraderSettings, folder: Path | None = None) -> None:
        super().__init__(name, settings, folder)
        self.scale = checkpoint.stored_scale(self.config)
        self.own_settings = checkpoint.stored_settings(self.config)
        self.trained = bool(self.own_settings)

    def resolve(self, settings: GraderSettings) -> GraderSettings:
        return resolve_settings(settings, self.config, self.tokenizer)

    def verify(self, settings: GraderSettings) -> None:
        plain = {"precision": "float32", "inputs": "reference", "max_tokens": None}
        # A new head is drawn at random, which must not move the caller's own draws.
        with torch.random.fork_rng(devices=[]):
            grader = CrossEncoder.open(self.folder, settings.model_copy(update=plain), "cpu")
        verify(grader, hardware.resolve_precision(settings.precision, grader.device, self.model_type), self.name)

    def profile(self, settings: GraderSettings) -> Profile:
        self._require_head()
        return profile_of(self.config, self.tokenizer, self.resolve(settings), self.folder)

    def load(self, settings: GraderSettings, device: str | None) -> CrossEncoder:
        self._require_head()
        grader = CrossEncoder.open(self.folder, settings, device)
        grader.network.freeze()
        return grader

    def _require_head(self) -> None:
        if not checkpoint.can_grade(self.config):
            raise InputError(
                f"{self.name} is neither a trained grader nor an NLI model. Train it first, with `asag train`."
            )
