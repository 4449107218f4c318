"""A few random inputs, on which a GPU's shortcut must agree with the plain model."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from asag.grader.batching import Batch
from asag.grader.hardware import attention_kernels, float32_products, to_device

# From a batch and its embeddings to the logits, and the tokens' states below the last layer.
Pass = Callable[[Batch, torch.Tensor], tuple[torch.Tensor, torch.Tensor]]

# The first spans two of flash attention's blocks and reaches DeBERTa's far distances. The rest make a padded group.
_LENGTHS = np.array([140, 31, 30, 27, 24, 24, 19, 16, 9])
_COMPARED = ("logits", "states", "gradients")
# A shortcut may round differently, so it may be this many times as far from float32 as the plain model is, or nearer.
_TIMES_THE_PLAIN_ERROR = 3
_ALWAYS_NEAR_ENOUGH = {torch.float32: 1e-3, torch.float16: 5e-3, torch.bfloat16: 2e-2}
# Keeps gradients from underflowing in float16.
_GRADIENT_SCALE = 256


class MismatchError(Exception):
    pass


class Trial:
    """`model` still has its weights in float32. `plain` is its own pass, which also takes the type to compute in."""

    def __init__(
        self, model: Any, plain: Callable[..., Any], dtype: torch.dtype, max_tokens: int, has_segments: bool
    ) -> None:
        self._model, self._dtype, self._has_segments = model, dtype, has_segments
        self._lengths = np.minimum(_LENGTHS, max_tokens)
        self._ids = np.random.default_rng(0).integers(model.config.vocab_size, size=(len(_LENGTHS), _LENGTHS.max()))
        self._expected = rough = self._through_plain(plain, torch.float32)
        if dtype != torch.float32:
            rough = self._through_plain(plain, dtype)
        self._limits = [
            max(_ALWAYS_NEAR_ENOUGH[dtype], _TIMES_THE_PLAIN_ERROR * error) for error in self._errors(rough, 1)
        ]

    def require(self, shortcut: Pass, gradients: bool = True, tokens: int = 0) -> None:
        """Raises unless `shortcut` agrees. The inputs are repeated to fill a batch of about `tokens`."""
        copies = max(1, tokens // (len(self._lengths) * self._lengths.max()))
        found = self._through(shortcut, np.tile(np.arange(len(self._lengths)), copies), self._dtype, gradients)
        for name, error, limit in zip(_COMPARED, self._errors(found, copies), self._limits, strict=False):
            if not error <= limit:
                raise MismatchError(f"its {name} are {error:.1%} from the plain model's, and may be {limit:.1%}")

    def _errors(self, found: list[torch.Tensor], copies: int) -> list[float]:
        pairs = zip(found, self._expected, strict=False)
        tiny = torch.finfo(torch.float32).tiny
        return [
            float((ours.unflatten(0, (copies, -1)) - exact).abs().mean() / (exact.abs().mean() + tiny))
            for ours, exact in pairs
        ]

    def _through_plain(self, plain: Callable[..., Any], dtype: torch.dtype) -> list[torch.Tensor]:
        """The long input goes alone, since the plain model would spend gigabytes on the others' padding."""
        parts = np.split(np.arange(len(self._lengths)), [1])
        found = [self._through(partial(plain, dtype=dtype), rows, dtype, gradients=True) for rows in parts]
        return [torch.cat(tensors) for tensors in zip(*found, strict=True)]

    def _through(self, run: Pass, rows: np.ndarray, dtype: torch.dtype, gradients: bool) -> list[torch.Tensor]:
        """The logits, and the states and gradients of the real tokens."""
        model, batch = self._model, self._batch(rows)
        trains = model.training
        model.eval()
        try:
            with float32_products(dtype), attention_kernels(model.device), torch.set_grad_enabled(gradients):
                embeddings = model.get_input_embeddings()(batch.ids).detach().requires_grad_(gradients)
                logits, *of_tokens = run(batch, embeddings)
                if gradients:
                    of_tokens += torch.autograd.grad(logits[:, 0].float().sum() * _GRADIENT_SCALE, embeddings)
        finally:
            model.train(trains)
        return [it.detach().float() for it in (logits, *(tensor[batch.mask] for tensor in of_tokens))]

    def _batch(self, rows: np.ndarray) -> Batch:
        lengths = self._lengths[rows]
        places = np.arange(lengths.max())
        mask = places < lengths[:, None]
        types = (mask & (places >= lengths[:, None] // 2) & self._has_segments).astype(np.int64)
        ids, type_ids, on_device = (
            to_device(array, self._model.device) for array in (self._ids[rows[:, None], places], types, mask)
        )
        answer_places: Any = np.column_stack([np.ones_like(lengths), lengths // 2])
        return Batch(ids, type_ids, on_device, lengths, answer_places)
