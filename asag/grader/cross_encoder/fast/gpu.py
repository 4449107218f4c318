"""The packed pass on a GPU: flash attention and compiled layers, each only once it has agreed with the plain model."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from textwrap import shorten
from typing import Any, Self

import torch

from asag.grader import hardware
from asag.grader.batching import Batch
from asag.grader.cross_encoder.fast import packed
from asag.grader.cross_encoder.fast.trial import MismatchError, Trial

IS_OFF = "is off on this GPU, so the job is slower"

_FIRST_WITH_FLASH = (8, 0)
_FLASH_HEAD_WIDTHS = range(8, 129, 8)
# It launches a row of blocks for each input, and CUDA allows no more rows.
_FLASH_MOST_INPUTS = 65535
# Fusing a layer's sums, norms and casts saves this much traffic for each value of a token, without and with gradients.
_BYTES_SAVED = {False: 24, True: 64}
# An estimate, which `python -m benchmarks.gpu` measures.
_SECONDS_TO_COMPILE = 15
# The compiler tunes its kernels for the first size that it meets.
_TOKENS_TO_TUNE_FOR = 32768
_LONGEST_CAUSE = 240


class GpuPass:
    """`varlen` says that flash attention is on. `compiled` holds False once scoring is, and True once gradients are."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        self._model, self._dtype = model, dtype
        self.varlen = False
        self.compiled: set[bool] = set()
        self._trial: Trial | None = None
        self._compiled_rest: Any = None
        self._bytes_to_save = dict.fromkeys(_BYTES_SAVED, 0.0)

    @classmethod
    def checked(cls, model: Any, dtype: torch.dtype, new_trial: Callable[[], Trial]) -> Self | None:
        """None if the model must run as it is."""
        found = None
        with _giving_way("The packed pass"):
            trial = new_trial()
            trial.require(partial(packed.packed_pass, model, dtype=dtype))
            found = cls(model, dtype)
        if found and _suits_flash(model, dtype):
            with _giving_way("Flash attention"):
                trial.require(partial(packed.packed_pass, model, dtype=dtype, varlen=True))
                found.varlen = True
        return found

    def allow_compiling(self, new_trial: Callable[[], Trial]) -> None:
        """For weights that will change no more.

        A job's size is not known here. So it compiles once doing so at the start would have repaid itself, which
        loses at most the time of compiling, whenever the job ends.
        """
        with _giving_way("Compiling"):
            cost = _SECONDS_TO_COMPILE * hardware.memory_bytes_a_second(self._model.device)
            self._bytes_to_save, self._trial = dict.fromkeys(_BYTES_SAVED, cost), new_trial()

    def compile(self, gradients: bool, tokens: int = _TOKENS_TO_TUNE_FOR) -> None:
        """Attention stays outside, so the number of tokens is the only size that varies: one graph serves them all."""
        trial, self._trial = self._trial, None
        if trial:
            with _giving_way("Compiling"):
                self._compiled_rest = self._compiled_rest or _compiled(packed.after_attention)
                trial.require(partial(self._run, rest_of_layer=self._compiled_rest), gradients, tokens)
                self.compiled.add(gradients)
                self._trial = trial

    def __call__(self, batch: Batch, embeddings: torch.Tensor, states_at: int) -> tuple[torch.Tensor, torch.Tensor]:
        gradients, config = embeddings.requires_grad and torch.is_grad_enabled(), self._model.config
        if self._trial and gradients not in self.compiled:
            values = int(batch.lengths.sum()) * config.hidden_size * config.num_hidden_layers
            self._bytes_to_save[gradients] -= values * _BYTES_SAVED[gradients]
            if self._bytes_to_save[gradients] <= 0:
                self.compile(gradients, min(batch.mask.numel(), _TOKENS_TO_TUNE_FOR))
        if gradients in self.compiled:
            # A caller in another mode of torch's makes it compile again, which may fail.
            with _giving_way("Compiling", passed_on=hardware.is_out_of_memory):
                return self._run(batch, embeddings, self._compiled_rest, states_at)
            self.compiled, self._trial = set(), None
        return self._run(batch, embeddings, packed.after_attention, states_at)

    def _run(
        self, batch: Batch, embeddings: torch.Tensor, rest_of_layer: Any, states_at: int = -1
    ) -> tuple[torch.Tensor, torch.Tensor]:
        drops = self._model.training and self._model.config.attention_probs_dropout_prob
        varlen = self.varlen and not drops and len(batch.lengths) <= _FLASH_MOST_INPUTS
        # Whatever the caller has set, since a graph is compiled again if this differs.
        with hardware.float32_products(self._dtype):
            return packed.packed_pass(self._model, batch, embeddings, self._dtype, varlen, rest_of_layer, states_at)


def _suits_flash(model: Any, dtype: torch.dtype) -> bool:
    head_width = model.config.hidden_size // model.config.num_attention_heads
    has_kernel = torch.cuda.get_device_capability(model.device) >= _FIRST_WITH_FLASH and dtype != torch.float32
    return has_kernel and head_width in _FLASH_HEAD_WIDTHS and not packed.has_relative_positions(model)


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    # Or a user's explainer that retains its graph would fail in mid-job. Torch's error names this as the cure.
    torch._functorch.config.donated_buffer = False
    # There are few kernels, so a pool of compilers would take longer to start than to work, on the text tasks' cores.
    # Isolated, one grader's graphs do not count against another's limit.
    how: dict[str, Any] = {"options": {"compile_threads": 1}, "isolate_recompiles": True}
    return torch.compile(function, fullgraph=True, dynamic=True, **how)


@contextmanager
def _giving_way(shortcut: str, passed_on: Callable[[Exception], bool] = lambda error: False) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if passed_on(error):
            raise
        cause = str(error) if isinstance(error, MismatchError) else f"it failed with {type(error).__name__}: {error}"
        message = f"{shortcut} {IS_OFF}, since {shorten(cause, _LONGEST_CAUSE)}"
        logging.getLogger("asag").warning(f"{message.rstrip('.')}.")
