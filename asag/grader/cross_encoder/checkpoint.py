"""Loading and saving a cross-encoder, and what its config says of it."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from asag.errors import InputError
from asag.grader.pretrained import load_config, require_safe_weights
from asag.scale import Scale
from asag.tables import CORRECT, INCORRECT


def positive_class(config: Any) -> int | None:
    """The class that means `correct`, or None for a model that has no such head."""
    for index, label in config.id2label.items():
        if str(label).lower() in (CORRECT, "entailment"):
            return int(index)
    return None


def stored_scale(config: Any) -> Scale:
    return Scale.checked(getattr(config, "asag_scale", {}))


def can_grade(config: Any) -> bool:
    return positive_class(config) is not None or hasattr(config, "asag_scale")


def require_layers(config: Any, frozen: int) -> None:
    if frozen and getattr(config, "num_hidden_groups", config.num_hidden_layers) != config.num_hidden_layers:
        raise InputError(
            f"The layers of this {config.model_type} model share their weights, so none can be frozen alone. "
            "Set train.frozen_layers to 0."
        )
    if frozen > config.num_hidden_layers:
        raise InputError(f"train.frozen_layers is {frozen}, but this model has {config.num_hidden_layers} layers.")


def hardened_against(config: Any) -> list[str]:
    return list(getattr(config, "asag_hardened_against", ()))


def fitted_head(config: Any) -> dict[str, Any]:
    """Only a default grader has one: `weights` and `bias`, with the `inputs`, `layer` and `in_parts` of its fit."""
    return dict(getattr(config, "asag_head", {}))


def stored_settings(config: Any) -> dict[str, Any]:
    """What asag wrote into the config when it trained the model. Empty for any other model."""
    return dict(getattr(config, "asag", {}))


def load_model(folder: Path, trust_remote_code: bool = False, allow_pickle: bool = False) -> Any:
    """An NLI model or a grader keeps its head. Any other encoder gets a new one, with two labels."""
    config = load_config(folder, trust_remote_code)
    require_safe_weights(folder, allow_pickle)
    if not can_grade(config):
        config.id2label = {0: INCORRECT, 1: CORRECT}
        config.label2id = {INCORRECT: 0, CORRECT: 1}
    return AutoModelForSequenceClassification.from_pretrained(
        folder,
        config=config,
        dtype=torch.float32,
        ignore_mismatched_sizes=True,
        trust_remote_code=trust_remote_code,
        # By default, transformers fetches compiled kernels from the hub when a model trains on CUDA.
        use_kernels=False,
    )


def save_model(model: Any, tokenizer: Any, settings: dict[str, Any], folder: Path) -> None:
    model.config.asag = settings
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
