"""A cross-encoder's folder, checked and described without loading its weights."""

from asag.errors import InputError
from asag.grader import model_files
from asag.grader.cross_encoder import checkpoint
from asag.grader.cross_encoder.model import CrossEncoder, profile_of, resolve_settings
from asag.grader.interface import Profile
from asag.grader.settings import GraderSettings


class CrossEncoderSource:
    abilities = CrossEncoder.abilities

    def __init__(self, name: str, settings: GraderSettings) -> None:
        self._name = name
        self.folder = model_files.model_folder(name)
        self.config = checkpoint.load_config(self.folder, settings.trust_remote_code)
        checkpoint.require_safe_weights(self.folder, settings.allow_pickle)
        self._tokenizer = checkpoint.load_tokenizer(self.folder, settings.trust_remote_code)
        self.model_type = self.config.model_type
        self.scale = checkpoint.stored_scale(self.config)
        self.own_settings = checkpoint.stored_settings(self.config)
        self.trained = bool(self.own_settings)

    def fingerprint(self) -> str:
        return model_files.fingerprint(self.folder)

    def resolve(self, settings: GraderSettings) -> GraderSettings:
        return resolve_settings(settings, self.config, self._tokenizer)

    def profile(self, settings: GraderSettings) -> Profile:
        self._require_head()
        return profile_of(self.config, self._tokenizer, self.resolve(settings), self.folder)

    def load(self, settings: GraderSettings, device: str | None) -> CrossEncoder:
        self._require_head()
        grader = CrossEncoder.open(self.folder, settings, device)
        grader.network.freeze()
        return grader

    def _require_head(self) -> None:
        if not checkpoint.can_grade(self.config):
            raise InputError(
                f"{self._name} is neither a trained grader nor an NLI model. Train it first, with `asag train`."
            )
