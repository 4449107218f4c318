"""The config and the tokenizer of a Hugging Face model, with a plain message for a folder that cannot serve."""

import json
from pathlib import Path
from typing import Any

import transformers
from safetensors import SafetensorError, safe_open
from transformers import AutoConfig, AutoTokenizer

from asag.errors import InputError, last_line
from asag.grader.model_files import model_files

_VOCABULARIES = ("tokenizer.json", "vocab*", "*.model")
_PROCESSOR_CHAT = "chat_template.json"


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
    except (OSError, ValueError, TypeError, ImportError) as error:
        if not any(file for pattern in _VOCABULARIES for file in folder.glob(pattern)):
            raise missing from error
        raise InputError(f"The tokenizer of the model in {folder} cannot be read: {last_line(error)}") from error
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(
            f"The model in {folder} has a tokenizer that exists only in Python ({type(tokenizer).__name__}), which "
            "cannot say where each token stands in an answer. Choose a model that has a tokenizer.json."
        )
    if lacks_vocabulary(tokenizer):
        raise missing
    # Older models that also read pictures keep their chat format with the processor.
    if not tokenizer.chat_template and (folder / _PROCESSOR_CHAT).exists():
        tokenizer.chat_template = json.loads((folder / _PROCESSOR_CHAT).read_bytes()).get("chat_template")
    return tokenizer


def lacks_vocabulary(tokenizer: Any) -> bool:
    """Without the files, transformers builds a tokenizer of special tokens alone and raises nothing."""
    return len(tokenizer) <= 2 * len(tokenizer.all_special_ids)


def readable_tokens(config: Any, tokenizer: Any) -> int:
    positions = getattr(config.get_text_config(), "max_position_embeddings", None)
    # XLNet's positions are relative, which it says with -1.
    if positions is None or positions < 0:
        return int(tokenizer.model_max_length)
    # RoBERTa's kind counts positions from after the padding id, which costs it two.
    skips_two = "roberta" in config.model_type or config.model_type in ("camembert", "longformer", "mpnet")
    return int(min(tokenizer.model_max_length, positions - 2 if skips_two else positions))
