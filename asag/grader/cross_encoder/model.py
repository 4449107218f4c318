"""The cross-encoder: the one kind of grader that can be trained."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from asag.draws import digest
from asag.errors import InputError
from asag.grader import hardware, pretrained
from asag.grader.batching import Batch, collate, compute_in_batches, pair_inputs
from asag.grader.calibration import Calibration, read_calibration
from asag.grader.cross_encoder import checkpoint
from asag.grader.cross_encoder.encoding import ModelInput, PairEncoder
from asag.grader.cross_encoder.heads import fit_head
from asag.grader.cross_encoder.network import Network
from asag.grader.cross_encoder.windows import tokens_read
from asag.grader.interface import Ability, AnyInputs, GradientGrader, Profile
from asag.grader.settings import GraderSettings
from asag.grader.token_inputs import TokenInputs
from asag.scale import Scale

_USUAL_MAX_TOKENS = 512
_USUAL_INPUT_SETTINGS = {"inputs": "reference", "max_windows": 16, "nearest_references": 0}


def resolve_settings(settings: GraderSettings, config: Any, tokenizer: Any) -> GraderSettings:
    """Fills in the input settings from the model."""
    stored = checkpoint.stored_settings(config)
    limit = pretrained.readable_tokens(config, tokenizer)
    max_tokens = settings.max_tokens or stored.get("max_tokens") or min(limit, _USUAL_MAX_TOKENS)
    if max_tokens > limit:
        raise InputError(f"max_tokens is {max_tokens}, but this model reads at most {limit} tokens.")
    given = {name: value for name, value in settings.input_settings.items() if value is not None}
    usual = _USUAL_INPUT_SETTINGS | checkpoint.fitted_head(config).get("inputs", {})
    return settings.model_copy(update=usual | stored | given | {"max_tokens": max_tokens})


def profile_of(config: Any, tokenizer: Any, settings: GraderSettings, folder: Path | None = None) -> Profile:
    """`settings` are resolved. The calibration is the one in `folder`."""
    mends_typos = getattr(config, "asag_mends_typos", False)
    in_parts = checkpoint.fitted_head(config).get("in_parts", False)
    return Profile(
        encoder=PairEncoder(tokenizer, mends_typos=mends_typos, in_parts=in_parts, **settings.input_settings),
        scale=checkpoint.stored_scale(config),
        calibration=_valid_calibration(folder, settings, config) if folder else Calibration(),
        trained=bool(checkpoint.stored_settings(config)),
        hardened_against=checkpoint.hardened_against(config),
        trained_against=list(getattr(config, "asag_trained_against", ())),
    )


def _valid_calibration(folder: Path, settings: GraderSettings, config: Any) -> Calibration:
    """A model that is given other input settings is no longer the one that was calibrated."""
    calibration = read_calibration(folder)
    unchanged = checkpoint.stored_settings(config).items() <= settings.input_settings.items()
    return calibration if unchanged else Calibration(questions=calibration.questions)


class CrossEncoder(GradientGrader):
    abilities = GradientGrader.abilities | {Ability.TRAINS}
    encoder: PairEncoder
    network: Network

    def __init__(self, model: Any, tokenizer: Any, settings: GraderSettings, device: torch.device) -> None:
        self.settings = resolve_settings(settings, model.config, tokenizer)
        super().__init__(**vars(profile_of(model.config, tokenizer, self.settings)))
        self.tokenizer = tokenizer
        # A decoder that names no padding token refuses any batch of several inputs.
        if getattr(model.config, "pad_token_id", None) is None:
            model.config.pad_token_id = tokenizer.eos_token_id
        self.device = device
        self.precision = hardware.resolve_precision(settings.precision, device, model.config.model_type)
        self.network = Network(model.to(device), self.encoder, self.precision, settings.shortcuts).eval()
        self.batch_tokens = settings.batch_tokens or hardware.default_batch_tokens(model, self.precision)
        self.scoring_tokens = settings.batch_tokens or hardware.default_batch_tokens(model, self.precision, False)

    @classmethod
    def open(
        cls,
        folder: Path,
        settings: GraderSettings,
        device: str | None = None,
        scale: Scale | None = None,
        keeps_head: bool = False,
    ) -> "CrossEncoder":
        """A grader that can still be trained, on `scale` if that is not its own. `keeps_head` is for a fitted one."""
        tokenizer = pretrained.load_tokenizer(folder, settings.trust_remote_code)
        model = checkpoint.load_model(folder, settings.trust_remote_code, settings.allow_pickle)
        if scale:
            fit_head(model, scale, keeps_head)
        grader = cls(model, tokenizer, settings, torch.device(device) if device else hardware.best_device())
        grader.calibration = _valid_calibration(folder, grader.settings, model.config)
        return grader

    def save(self, folder: Path) -> None:
        config = self.network.model.config
        config.asag_mends_typos = self.encoder.mends_typos
        if head := self.network.head:
            config.asag_head = config.asag_head | {name: it.tolist() for name, it in head.named_parameters()}
        if self.hardened_against:
            config.asag_hardened_against = self.hardened_against
        if self.trained_against:
            config.asag_trained_against = self.trained_against
        checkpoint.save_model(self.network.model, self.tokenizer, self.settings.input_settings, folder)
        self.trained = True

    @property
    def state_space(self) -> str:
        """From the last weights, which any training changes. They are rounded, so that the precision does not."""
        *_, weights = (it for it in self.network.model.parameters() if it.ndim == 2)
        return digest(weights.bfloat16().tolist())

    def states(self, inputs: Sequence[Any]) -> np.ndarray:
        """The same passes give the outputs, which are remembered."""
        gathered = self.gather(inputs)
        with torch.inference_mode():
            found = self.map_batches(lambda _, batch: self.network.with_states(batch), gathered).cpu().double().numpy()
        outputs, states = np.hsplit(found, [1 + len(self.scale.classes)])
        self.remember(gathered, outputs)
        return states

    def gather(self, inputs: Any) -> TokenInputs:
        if isinstance(inputs, TokenInputs):
            return inputs
        column = inputs if isinstance(inputs, pa.Array) else self.encoder.to_arrow(inputs)
        return pair_inputs(column, self.encoder, self.device)

    def collate(self, inputs: AnyInputs) -> Batch:
        return collate(self.gather(inputs), self.encoder, self.device)

    def map_batches(self, compute: Callable[[np.ndarray, Batch], torch.Tensor], inputs: AnyInputs) -> torch.Tensor:
        gathered = self.gather(inputs)

        def of_batch(places: np.ndarray) -> torch.Tensor:
            return compute(places, self.collate(gathered.take(places)))

        tokens = tokens_read(gathered, self.encoder.max_tokens)
        budget = self.scoring_tokens if torch.is_inference_mode_enabled() else self.batch_tokens
        with hardware.float32_products(self.precision):
            return compute_in_batches(of_batch, tokens, gathered.groups, budget, self.network.pads)

    def tokens(self, item: ModelInput) -> int:
        """What an input takes of the token budget."""
        if len(item.ids) <= self.encoder.max_tokens and not self.encoder.in_parts:
            return len(item.ids)
        alone = pair_inputs(self.encoder.to_arrow([item]), self.encoder, torch.device("cpu"))
        return int(tokens_read(alone, self.encoder.max_tokens)[0])
