"""The grader: a model, its encoder, and a memory of what it has already scored."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import expit

from asag.errors import InputError
from asag.grader import checkpoint, hardware
from asag.grader.batching import Batch, batch_indices, collate
from asag.grader.encoding import Encoded, Encoder, ModelInput, Row
from asag.grader.network import Network
from asag.grader.settings import GraderSettings
from asag.tables import CORRECT, INCORRECT

# A blank answer never meets the model. Its log-odds are finite so that sums and means over a column still work.
BLANK_LOG_ODDS = -20.0
_REMEMBERED_INPUTS = 100_000
_USUAL_MAX_TOKENS = 512


class Score(NamedTuple):
    log_odds: float
    truncated: bool
    context_truncated: bool

    @property
    def probability(self) -> float:
        return float(expit(self.log_odds))

    @property
    def predicted(self) -> str:
        return CORRECT if self.log_odds > 0 else INCORRECT


def resolve_settings(settings: GraderSettings, config: Any, tokenizer: Any) -> GraderSettings:
    """Fills in how answers are read from the model."""
    stored = checkpoint.stored_settings(config)
    # RoBERTa's kind counts positions from after the padding id, which costs it two.
    positions = getattr(config, "max_position_embeddings", _USUAL_MAX_TOKENS)
    limit = min(tokenizer.model_max_length, positions - 2 * ("roberta" in config.model_type))
    max_tokens = settings.max_tokens or stored.get("max_tokens") or min(limit, _USUAL_MAX_TOKENS)
    if max_tokens > limit:
        raise InputError(f"max_tokens is {max_tokens}, but this model reads at most {limit} tokens.")
    inputs = settings.inputs or stored.get("inputs", "reference")
    nearest = (
        stored.get("nearest_references", 0) if settings.nearest_references is None else settings.nearest_references
    )
    return settings.model_copy(update={"inputs": inputs, "max_tokens": max_tokens, "nearest_references": nearest})


def require_grading_head(config: Any, name: object) -> None:
    if checkpoint.positive_class(config) is None:
        raise InputError(f"{name} is neither a trained grader nor an NLI model. Train it first, with `asag train`.")


class Grader:
    def __init__(self, model: Any, tokenizer: Any, settings: GraderSettings, device: torch.device) -> None:
        settings = resolve_settings(settings, model.config, tokenizer)
        self.device = device
        self.precision = hardware.resolve_precision(settings.precision, device)
        self.batch_tokens = settings.batch_tokens or hardware.default_batch_tokens(device)
        self.tokenizer = tokenizer
        mends_typos = getattr(model.config, "asag_mends_typos", False)
        self._reading = settings.reading
        self.encoder = Encoder(tokenizer, mends_typos=mends_typos, **self._reading)
        self.network = Network(model.to(device), self.precision).eval()
        self._remembered: dict[ModelInput, float] = {}

    @classmethod
    def open(cls, folder: Path, settings: GraderSettings, device: str | None = None) -> "Grader":
        """A grader that can still be trained."""
        tokenizer = checkpoint.load_tokenizer(folder, settings.trust_remote_code)
        model = checkpoint.load_model(folder, settings.trust_remote_code, settings.allow_pickle)
        return cls(model, tokenizer, settings, torch.device(device) if device else hardware.best_device())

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
        checkpoint.save_model(self.network.model, self.tokenizer, self._reading, folder)

    def score(self, rows: Sequence[Row]) -> list[Score]:
        return self.score_encoded(self.encoder.encode(rows))

    def score_encoded(self, answers: Sequence[Encoded]) -> list[Score]:
        written = iter(self.log_odds([answer.input for answer in answers if answer.spans]).tolist())
        return [
            Score(next(written) if answer.spans else BLANK_LOG_ODDS, answer.truncated, answer.context_truncated)
            for answer in answers
        ]

    def log_odds(self, inputs: Sequence[ModelInput]) -> np.ndarray:
        """The model's output for each input. One that was seen lately is not run again."""
        if len(self._remembered) > _REMEMBERED_INPUTS:
            self.forget()
        new = [item for item in dict.fromkeys(inputs) if item not in self._remembered]
        with torch.inference_mode():
            for indices, batch in self.batches(new):
                self._remembered.update(zip((new[i] for i in indices), self.network(batch).tolist(), strict=True))
        return np.array([self._remembered[item] for item in inputs])

    def forget(self) -> None:
        """Drops remembered outputs, as it must once the weights have changed."""
        self._remembered.clear()

    def batches(self, inputs: Sequence[ModelInput]) -> Iterator[tuple[list[int], Batch]]:
        lengths = [len(item.ids) for item in inputs]
        for indices in batch_indices(lengths, self.batch_tokens, padded=not self.network.packed):
            yield indices, collate([inputs[index] for index in indices], self.encoder, self.device)


def load_grader(model: str | PathLike[str], device: str | None = None, **settings: Any) -> Grader:
    """Loads a run folder, a Hugging Face folder or a hub name. `settings` are those of GraderSettings."""
    chosen = GraderSettings.checked(settings)
    folder = checkpoint.model_folder(model)
    require_grading_head(checkpoint.load_config(folder, chosen.trust_remote_code), model)
    grader = Grader.open(folder, chosen, device)
    grader.network.freeze()
    return grader
