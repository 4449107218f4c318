"""A sequence classifier seen as one number for each input: the log-odds of its expected credit.

With two labels, those are the log-odds of `correct`.
"""

from itertools import chain, takewhile
from typing import Any

import torch

from asag.grader.batching import Batch
from asag.grader.cross_encoder.checkpoint import fitted_head, positive_class, require_layers, stored_scale
from asag.grader.cross_encoder.encoding import PairEncoder
from asag.grader.cross_encoder.fast import packed, prepacked
from asag.grader.cross_encoder.fast.gpu import GpuPass
from asag.grader.cross_encoder.fast.trial import Trial
from asag.grader.cross_encoder.plain import plain_pass
from asag.grader.cross_encoder.states import FittedHead, mean_states
from asag.grader.cross_encoder.windows import Parts, Windows
from asag.grader.hardware import attention_kernels
from asag.grader.settings import Precision
from asag.grader.tensors import credit_log_odds, embed

# The gradient of an embedding is small enough to underflow in float16, so the backward pass carries it enlarged.
_FLOAT16_GRADIENT_SCALE = 256


class Network(torch.nn.Module):
    def __init__(self, model: Any, encoder: PairEncoder, precision: Precision, shortcuts: bool) -> None:
        super().__init__()
        self.model = model
        self.packed = shortcuts and packed.supports(model)
        self.dtype: torch.dtype = getattr(torch, precision)
        self.scale = stored_scale(model.config)
        self._max_tokens = encoder.max_tokens
        self._has_segments = bool(encoder.second_type)
        self._credits = torch.tensor(list(self.scale.classes.values()), device=model.device)
        self._positive = positive_class(model.config)
        negatives = [index for index in range(model.config.num_labels) if index != self._positive]
        self._negatives = torch.tensor(negatives, dtype=torch.long, device=model.device)
        self.head = FittedHead(fitted, model.device) if (fitted := fitted_head(model.config)) else None
        # The layer whose input is an answer's state.
        self.states_at: int = fitted.get("layer", -1)
        self.on_gpu: GpuPass | None = None
        if self.packed and model.device.type == "cuda":
            self.on_gpu = GpuPass.checked(model, self.dtype, self._trial)
            self.packed = self.on_gpu is not None

    @property
    def pads(self) -> bool:
        """Whether padding costs work and memory, so that it must count against the token budget."""
        return not (self.packed and self.model.device.type == "cpu")

    def embed(self, ids: torch.Tensor) -> torch.Tensor:
        return embed(self.model, ids)

    def forward(self, batch: Batch, embeddings: torch.Tensor | None = None, by_class: bool = False) -> torch.Tensor:
        """`embeddings` stand in for those of `batch.ids`. `by_class` puts each class's logit after the log-odds."""
        if embeddings is None:
            logits = self._pooled_logits(batch, self.embed(batch.ids))
        elif embeddings.requires_grad and self.dtype == torch.float16:
            inner = embeddings.clone()
            inner.register_hook(lambda gradient: gradient / _FLOAT16_GRADIENT_SCALE)
            logits = self._pooled_logits(batch, inner)
            logits.register_hook(lambda gradient: gradient * _FLOAT16_GRADIENT_SCALE)
        else:
            logits = self._pooled_logits(batch, embeddings)
        return torch.column_stack([self._log_odds(logits), logits]) if by_class else self._log_odds(logits)

    def with_states(self, batch: Batch) -> torch.Tensor:
        """The outputs by class, and then the states."""
        windows = Windows(batch, self._max_tokens)
        found, classes = self._read(windows.batch, windows.cut(self.embed(batch.ids)), True), len(self._credits)
        pooled = windows.pool(found, self._log_odds(found[:, :classes]))
        return torch.column_stack([self._log_odds(pooled[:, :classes]), pooled])

    def _pooled_logits(self, batch: Batch, embeddings: torch.Tensor) -> torch.Tensor:
        if batch.lengths.max() <= self._max_tokens:
            return self._read(batch, embeddings)
        windows = Windows(batch, self._max_tokens)
        logits = self._read(windows.batch, windows.cut(embeddings))
        return windows.pool(logits, self._log_odds(logits))

    def _log_odds(self, logits: torch.Tensor) -> torch.Tensor:
        return credit_log_odds(logits, self._credits)

    def _read(self, batch: Batch, embeddings: torch.Tensor, with_states: bool = False) -> torch.Tensor:
        """The logits, and then the states if they are wanted."""
        needs_states = with_states or self.head is not None
        if batch.part_sizes is None:
            logits, states = self._pass(batch, embeddings, needs_states)
        else:
            parts = Parts(batch, batch.part_sizes)
            logits, states = map(parts.mean, self._pass(parts.batch, parts.cut(embeddings), needs_states))
            # The model's own verdict helps with negations. And markers seldom want every sentence of a reference.
            states = torch.column_stack([states, self._log_odds(logits), parts.are_several])
        logits = self.head(states) if self.head else logits
        return torch.column_stack([logits, states]) if with_states else logits

    def _pass(self, batch: Batch, embeddings: torch.Tensor, with_hidden: bool) -> tuple[torch.Tensor, torch.Tensor]:
        """The model's own logits, and the `mean_states`, which are empty unless they are wanted."""
        hidden: Any
        with attention_kernels(batch.ids.device):
            if not self.packed:
                logits, hidden = self._plain_pass(
                    batch, embeddings, self.dtype, self.states_at if with_hidden else None
                )
            elif self.on_gpu:
                logits, hidden = self.on_gpu(batch, embeddings, self.states_at)
            else:
                logits, hidden = packed.packed_pass(self.model, batch, embeddings, self.dtype, states_at=self.states_at)
        return self.class_logits(logits.float()), mean_states(batch, hidden) if with_hidden else logits[:, :0]

    def _plain_pass(
        self, batch: Batch, embeddings: torch.Tensor, dtype: torch.dtype, layer: int | None = -1
    ) -> tuple[torch.Tensor, Any]:
        with torch.autocast(batch.ids.device.type, dtype, enabled=dtype != torch.float32):
            return plain_pass(self.model, batch, embeddings, self._has_segments, layer)

    def _trial(self) -> Trial:
        return Trial(self.model, self._plain_pass, self.dtype, self._max_tokens, self._has_segments)

    def class_logits(self, logits: torch.Tensor) -> torch.Tensor:
        """From the model's own outputs, of which an NLI model has two that mean `incorrect`."""
        if not self.scale.is_two_way:
            return logits
        return torch.column_stack([logits[:, self._negatives].logsumexp(1), logits[:, self._positive]])

    def freeze_lowest(self, layers: int) -> None:
        """With the embeddings, so that the backward pass can stop above them."""
        if layers:
            require_layers(self.model.config, layers)
            base = self.model.base_model
            stack = next(module for module in base.modules() if isinstance(module, torch.nn.ModuleList))
            in_stack = set(stack.parameters())
            below = takewhile(lambda parameter: parameter not in in_stack, base.parameters())
            for parameter in chain(below, stack[:layers].parameters()):
                parameter.requires_grad_(False)
            # DeBERTa's table of distances feeds every layer.
            for name, parameter in base.named_parameters():
                if name.startswith(("encoder.rel_embeddings", "encoder.LayerNorm")):
                    parameter.requires_grad_(False)

    def freeze(self) -> None:
        """Ends training for good: the linear layers' weights are cast and laid out once, not on every pass."""
        self.eval().requires_grad_(False)
        if self.on_gpu:
            self.on_gpu.allow_compiling(self._trial)
        if self.packed:
            prepacked.freeze_layers(self.model, self.dtype)
        else:
            prepacked.cast_linear_layers(self.model, self.dtype)
