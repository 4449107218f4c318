"""Checking, loading and saving a model folder."""

from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError, safe_open
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from asag.errors import InputError
from asag.grader.model_files import model_files
from asag.scale import Scale
from asag.tables import CORRECT, INCORRECT


def load_config(folder: Path, trust_remote_code: bool = False) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if not any(file.suffix in (".safetensors", ".bin") for file in model_files(folder)):
        raise InputError(f"The model in {folder} has no weights file (model.safetensors).")
    try:
        for weights in folder.glob("model*.safetensors"):
            # Opening checks the header against the file's size, which a cut download or a Git LFS pointer fails.
            safe_open(weights, "pt")
        return AutoConfig.from_pretrained(folder, trust_remote_code=trust_remote_code)
    except (OSError, ValueError, SafetensorError) as error:
        if "trust_remote_code" in str(error):
            raise InputError(
                f"The model in {folder} needs its own code. If you trust its source, add --set trust_remote_code=true."
            ) from error
        raise InputError(f"The model in {folder} cannot be read: {str(error).splitlines()[0]}") from error


def require_safe_weights(folder: Path, allow_pickle: bool) -> None:
    if not allow_pickle and any(file.suffix == ".bin" for file in model_files(folder)):
        raise InputError(
            f"The model in {folder} has no safetensors, only a pickle, a format that can carry code. "
            "If you trust its source, add --set allow_pickle=true."
        )


def load_tokenizer(folder: Path, trust_remote_code: bool = False) -> Any:
    missing = InputError(f"The model in {folder} lacks its tokenizer files (tokenizer.json, or a vocabulary).")
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust_remote_code)
    except (OSError, ValueError, TypeError) as error:
        raise missing from error
    # Without the files, transformers builds a tokenizer of special tokens alone and raises nothing.
    if len(tokenizer) <= 2 * len(tokenizer.all_special_ids):
        raise missing
    return tokenizer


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
    if frozen > config.num_hidden_layers:
        raise InputError(f"train.frozen_layers is {frozen}, but this model has {config.num_hidden_layers} layers.")


def hardened_against(config: Any) -> list[str]:
    return list(getattr(config, "asag_hardened_against", ()))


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
