"""The grader: a model, its encoder, and a memory of what it has already scored."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from asag.errors import InputError
from asag.grader import hardware
from asag.grader.calibration import Calibration, read_calibration
from asag.grader.cross_encoder import checkpoint
from asag.grader.cross_encoder.batching import Batch, batch_indices, collate
from asag.grader.cross_encoder.encoding import Encoded, Encoder, ModelInput
from asag.grader.cross_encoder.heads import fit_head
from asag.grader.cross_encoder.network import Network
from asag.grader.scores import Score, blank_outputs, read_scores
from asag.grader.settings import GraderSettings
from asag.scale import Scale
from asag.tables import Row

_REMEMBERED_INPUTS = 100_000
_USUAL_MAX_TOKENS = 512
_USUAL_READING = {"inputs": "reference", "max_windows": 16, "nearest_references": 0}


def resolve_settings(settings: GraderSettings, config: Any, tokenizer: Any) -> GraderSettings:
    """Fills in how answers are read from the model."""
    stored = checkpoint.stored_settings(config)
    # RoBERTa's kind counts positions from after the padding id, which costs it two.
    positions = getattr(config, "max_position_embeddings", _USUAL_MAX_TOKENS)
    limit = min(tokenizer.model_max_length, positions - 2 * ("roberta" in config.model_type))
    max_tokens = settings.max_tokens or stored.get("max_tokens") or min(limit, _USUAL_MAX_TOKENS)
    if max_tokens > limit:
        raise InputError(f"max_tokens is {max_tokens}, but this model reads at most {limit} tokens.")
    given = {name: value for name, value in settings.reading.items() if value is not None}
    return settings.model_copy(update=_USUAL_READING | stored | given | {"max_tokens": max_tokens})


def valid_calibration(folder: Path, settings: GraderSettings, config: Any) -> Calibration:
    """A model that is made to read answers in another way is no longer the one that was calibrated."""
    calibration = read_calibration(folder)
    unchanged = checkpoint.stored_settings(config).items() <= settings.reading.items()
    return calibration if unchanged else Calibration(questions=calibration.questions)


def require_grading_head(config: Any, name: object) -> None:
    if not checkpoint.can_grade(config):
        raise InputError(f"{name} is neither a trained grader nor an NLI model. Train it first, with `asag train`.")


class CrossEncoder:
    def __init__(self, model: Any, tokenizer: Any, settings: GraderSettings, device: torch.device) -> None:
        settings = resolve_settings(settings, model.config, tokenizer)
        self.device = device
        self.precision = hardware.resolve_precision(settings.precision, device)
        self.batch_tokens = settings.batch_tokens or hardware.default_batch_tokens(device)
        self.tokenizer = tokenizer
        mends_typos = getattr(model.config, "asag_mends_typos", False)
        self.settings = settings
        self.encoder = Encoder(tokenizer, mends_typos=mends_typos, **settings.reading)
        self.network = Network(model.to(device), self.precision, self.encoder.max_tokens).eval()
        self.scale = self.network.scale
        self.calibration = Calibration()
        self._remembered: dict[ModelInput, list[float]] = {}

    @classmethod
    def open(
        cls, folder: Path, settings: GraderSettings, device: str | None = None, scale: Scale | None = None
    ) -> "CrossEncoder":
        """A grader that can still be trained, on `scale` if that is not its own."""
        tokenizer = checkpoint.load_tokenizer(folder, settings.trust_remote_code)
        model = checkpoint.load_model(folder, settings.trust_remote_code, settings.allow_pickle)
        if scale:
            fit_head(model, scale)
        grader = cls(model, tokenizer, settings, torch.device(device) if device else hardware.best_device())
        grader.calibration = valid_calibration(folder, grader.settings, model.config)
        return grader

    @property
    def trained(self) -> bool:
        return bool(checkpoint.stored_settings(self.network.model.config))

    @property
    def hardened_against(self) -> list[str]:
        """The families of attacks that the model was trained on. They are kept in its config."""
        return checkpoint.hardened_against(self.network.model.config)

    @hardened_against.setter
    def hardened_against(self, families: list[str]) -> None:
        self.network.model.config.asag_hardened_against = families

    def save(self, folder: Path) -> None:
        self.network.model.config.asag_mends_typos = self.encoder.mends_typos
        checkpoint.save_model(self.network.model, self.tokenizer, self.settings.reading, folder)

    def score(self, rows: Sequence[Row], encoded: Sequence[Encoded] | None = None) -> list[Score]:
        if not rows:
            return []
        answers = encoded or self.encoder.encode(rows)
        written = iter(self._outputs([answer.input for answer in answers if answer.spans]))
        outputs = np.array([next(written) if answer.spans else blank_outputs(self.scale) for answer in answers])
        return list(read_scores(outputs, rows, answers, self.scale, self.calibration))

    def log_odds(self, inputs: Sequence[ModelInput]) -> np.ndarray:
        """The explained quantity for each input."""
        return np.array([outputs[0] for outputs in self._outputs(inputs)])

    def _outputs(self, inputs: Sequence[ModelInput]) -> list[list[float]]:
        """An input that was seen lately is not run again."""
        if len(self._remembered) > _REMEMBERED_INPUTS:
            self.forget()
        new = [item for item in dict.fromkeys(inputs) if item not in self._remembered]
        with torch.inference_mode():
            for indices, batch in self.batches(new):
                outputs = self.network(batch, by_class=True).tolist()
                self._remembered.update(zip((new[i] for i in indices), outputs, strict=True))
        return [self._remembered[item] for item in inputs]

    def forget(self) -> None:
        """Drops remembered outputs, as it must once the weights have changed."""
        self._remembered.clear()

    def batches(self, inputs: Sequence[ModelInput]) -> Iterator[tuple[list[int], Batch]]:
        lengths = [len(item.ids) for item in inputs]
        for indices in batch_indices(lengths, self.batch_tokens, padded=not self.network.packed):
            yield indices, collate([inputs[index] for index in indices], self.encoder, self.device)


def load_grader(model: str | PathLike[str], device: str | None = None, **settings: Any) -> CrossEncoder:
    """Loads a run folder, a Hugging Face folder or a hub name. `settings` are those of GraderSettings."""
    chosen = GraderSettings.checked(settings)
    folder = checkpoint.model_folder(model)
    require_grading_head(checkpoint.load_config(folder, chosen.trust_remote_code), model)
    grader = CrossEncoder.open(folder, chosen, device)
    grader.network.freeze()
    return grader
