"""A Hugging Face folder, checked and described without loading its weights."""

from collections.abc import Sequence
from pathlib import Path

from asag.grader import model_files, pretrained
from asag.grader.interface import GraderSource
from asag.grader.settings import GraderSettings
from asag.grader.vocabulary import Scripts, plain_backend


class TransformerSource(GraderSource):
    folder: Path

    def __init__(self, name: str, settings: GraderSettings, folder: Path | None = None) -> None:
        self.name, self.folder = name, folder or model_files.model_folder(name)
        self.config = pretrained.load_config(self.folder, settings.trust_remote_code)
        pretrained.require_safe_weights(self.folder, settings.allow_pickle)
        self.tokenizer = pretrained.load_tokenizer(self.folder, settings.trust_remote_code)
        self.model_type = self.config.model_type

    def fingerprint(self) -> str:
        return model_files.fingerprint(self.folder)

    def knows_language_of(self, texts: Sequence[str]) -> bool:
        return Scripts(plain_backend(self.tokenizer)).knows_language_of(texts)
