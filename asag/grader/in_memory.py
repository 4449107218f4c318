"""A Hugging Face model that is already in memory.

A grader casts, freezes and swaps the layers of its model. So it gets a copy, by way of a folder, and is then checked
and loaded as any other is.
"""

import copy
import shutil
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from asag.errors import InputError, last_line
from asag.grader.cross_encoder.checkpoint import can_grade
from asag.grader.interface import GraderSource
from asag.grader.model_files import scratch_folder
from asag.grader.pretrained import lacks_vocabulary
from asag.grader.settings import GraderSettings

_PAIR = "Give (model, tokenizer), in that order."
_AS_FUNCTION = "Merge any adapter into its weights, or give a function from rows to probabilities that calls it."
# As a share of the largest logit. The two may be on different devices.
_TOLERANCE, _TOLERANCE_IN_16_BITS = 0.002, 0.05


def copied_source(
    given: Any, settings: GraderSettings, find: Callable[[str, GraderSettings], GraderSource]
) -> GraderSource:
    """From a model and its tokenizer, a pipeline, or a model that knows where its tokenizer is."""
    model, tokenizer = _parts(given)
    _require_grader(model, tokenizer)
    folder = scratch_folder()
    try:
        _save(model, tokenizer, folder)
        source = find(str(folder), settings)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(source, shutil.rmtree, folder, ignore_errors=True)
    vars(source)["name"] = model.name_or_path or "in memory"
    return source


def _parts(given: Any) -> tuple[Any, Any]:
    if isinstance(given, tuple | list):
        if len(given) != 2:
            raise InputError(f"A grader cannot be made of {len(given)} things. {_PAIR}")
        model, tokenizer = given
    elif hasattr(given, "tokenizer") and hasattr(given, "model"):
        model, tokenizer = given.model, given.tokenizer
    else:
        model, tokenizer = given, None
    if not isinstance(model, PreTrainedModel):
        advice = _AS_FUNCTION if isinstance(model, torch.nn.Module) else _PAIR
        raise InputError(f"The model must be one of transformers, not {type(model).__name__}. {advice}")
    if tokenizer is None:
        return model, _tokenizer_of(model)
    # A model that also sees pictures comes with a processor.
    if not isinstance(tokenizer := getattr(tokenizer, "tokenizer", tokenizer), PreTrainedTokenizerBase):
        raise InputError(f"The tokenizer must be one of transformers, not {type(tokenizer).__name__}. {_PAIR}")
    return model, tokenizer


def _tokenizer_of(model: Any) -> Any:
    missing = InputError(f"This model has no tokenizer where it was loaded from. {_PAIR}")
    if not model.name_or_path:
        raise missing
    try:
        tokenizer = AutoTokenizer.from_pretrained(model.name_or_path, trust_remote_code=False)
    except (OSError, ValueError, TypeError, ImportError) as error:
        raise missing from error
    if lacks_vocabulary(tokenizer):
        raise missing
    return tokenizer


def _require_grader(model: Any, tokenizer: Any) -> None:
    kind = type(model).__name__
    if not type(model).__module__.startswith(("transformers.", "transformers_modules.")):
        raise InputError(f"{kind} is a class of your own. Give a function from rows to probabilities that calls it.")
    if not (model.can_generate() or kind.endswith("ForSequenceClassification")):
        raise InputError(
            f"A {kind} neither classifies nor writes text. Load it with AutoModelForSequenceClassification or "
            "AutoModelForCausalLM, or train it first, with `asag train`."
        )
    if not (model.can_generate() or can_grade(model.config)):
        raise InputError(
            f"None of this model's labels, {list(model.config.id2label.values())}, is `correct` or `entailment`. If it "
            "was trained on pairs of an answer and a reference, in that order, name its outputs, as in "
            "model.config.id2label = {0: 'incorrect', 1: 'correct'}."
        )
    if tokenizer.vocab_size > (known := len(model.get_input_embeddings().weight)):
        raise InputError(
            f"The tokenizer has {tokenizer.vocab_size:,} tokens, and the model {known:,}. Give the model's own."
        )


def _save(model: Any, tokenizer: Any, folder: Path) -> None:
    """Proves that the folder holds the same model. A hook, an adapter or a swapped layer would be left behind."""
    kind = type(model).__name__
    try:
        # Saving writes into the config.
        outside = copy.copy(model)
        outside.config = copy.deepcopy(model.config)
        transformers.logging.disable_progress_bar()
        outside.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        with torch.random.fork_rng(devices=[]):
            saved = type(model).from_pretrained(folder, dtype=model.dtype, use_kernels=False)
        ids = copy.deepcopy(tokenizer)("the water is warm as the sun is on it")["input_ids"]
        expected, found = _logits(model, ids), _logits(saved, ids)
        gap = (found - expected).abs().max() / expected.abs().max()
    except Exception as error:
        raise InputError(f"This {kind} cannot be copied: {last_line(error)} {_AS_FUNCTION}") from error
    if gap > (_TOLERANCE if model.dtype == torch.float32 else _TOLERANCE_IN_16_BITS):
        raise InputError(f"This {kind} does not compute what its weights alone do, as with a hook. {_AS_FUNCTION}")


def _logits(model: Any, ids: list[int]) -> torch.Tensor:
    names = ["input_ids", "decoder_input_ids"] if model.config.is_encoder_decoder else ["input_ids"]
    modes = {module: module.training for module in model.modules()}
    try:
        with torch.no_grad():
            return model.eval()(**dict.fromkeys(names, torch.tensor([ids], device=model.device))).logits.float().cpu()
    finally:
        for module, mode in modes.items():
            module.training = mode
