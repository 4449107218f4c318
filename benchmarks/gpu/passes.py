"""A model with random weights, and each kind of pass that asag makes through it."""

import copy
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import transformers

from asag.grader import hardware
from asag.grader.batching import Batch, collate, compute_in_batches
from asag.grader.cross_encoder.fast import packed, prepacked

LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}
TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
SHORT, LONG = range(20, 80), range(80, 480)
_VOCABULARY, _FIRST_WORD = 50265, 4
_STOCK_BATCH, _TRAINING_BATCH = 32, 32
# All that `collate` reads of an encoder.
_ENCODER: Any = SimpleNamespace(
    pad_id=1, second_type=0, last_type=0, answer_places=lambda item: slice(1, item.boundary)
)


def random_roberta(shape: dict[str, Any]) -> Any:
    torch.manual_seed(0)
    config = transformers.RobertaConfig(vocab_size=_VOCABULARY, max_position_embeddings=514, type_vocab_size=1, **shape)
    return transformers.RobertaForSequenceClassification(config).eval()


def random_inputs(count: int, lengths: range) -> list[Any]:
    draws = np.random.default_rng(0)
    return [
        SimpleNamespace(ids=tuple(draws.integers(_FIRST_WORD, _VOCABULARY, [length]).tolist()), boundary=length // 2)
        for length in draws.choice(lengths, count)
    ]


class Passes:
    """A copy of `model` on `device`. Unless it is `plain`, which is the model of transformers, it has the shortcuts."""

    def __init__(self, model: Any, device: torch.device, precision: Any, plain: bool = False, trains: bool = False):
        self.model = copy.deepcopy(model).to(device).train(trains).requires_grad_(trains)
        self.device, self.plain = device, plain
        self.precision = hardware.resolve_precision(precision, device, model.config.model_type)
        self.dtype = getattr(torch, self.precision)
        self.batch_tokens = hardware.default_batch_tokens(device)
        if trains:
            self._adam = torch.optim.AdamW(self.model.parameters(), 1e-4, fused=True)
        elif not plain:
            prepacked.freeze_layers(self.model, self.dtype)

    def collate(self, inputs: Sequence[Any]) -> Batch:
        return collate(inputs, _ENCODER, self.device)

    def logits(self, batch: Batch, embeddings: torch.Tensor | None = None) -> torch.Tensor:
        if embeddings is None:
            embeddings = self.model.get_input_embeddings()(batch.ids)
        if not self.plain:
            logits, _ = packed.packed_pass(self.model, batch, embeddings, self.dtype)
            return logits.float()
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            return self.model(inputs_embeds=embeddings, attention_mask=batch.mask.long()).logits.float()

    def score(self, inputs: Sequence[Any]) -> np.ndarray:
        with torch.inference_mode():
            return np.concatenate(self._in_batches(self.logits, inputs))

    def differentiate(self, inputs: Sequence[Any]) -> np.ndarray:
        """Each real token's embedding times its gradient, as in a step of IG."""

        def of_batch(batch: Batch) -> torch.Tensor:
            embeddings = self.model.get_input_embeddings()(batch.ids).requires_grad_()
            (gradient,) = torch.autograd.grad(self.logits(batch, embeddings)[:, 0].sum(), embeddings)
            return (gradient * embeddings).sum(-1)

        rows = zip(self._in_batches(of_batch, inputs), inputs, strict=True)
        return np.concatenate([tokens[: len(item.ids)] for tokens, item in rows])

    def train(self, inputs: Sequence[Any]) -> np.ndarray:
        """The loss of each step. Like training, a step waits once for the device, to see that the loss is finite."""
        losses = []
        for start in range(0, len(inputs), _TRAINING_BATCH):
            with hardware.float32_products(self.precision):
                loss = -self.logits(self.collate(inputs[start : start + _TRAINING_BATCH])).log_softmax(1)[:, 0].mean()
                loss.backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            losses.append(loss.item())
            self._adam.step()
            self._adam.zero_grad()
        return np.array(losses)

    def _in_batches(self, compute: Callable[[Batch], torch.Tensor], inputs: Sequence[Any]) -> list[np.ndarray]:
        def of_batch(indices: Sequence[int]) -> torch.Tensor:
            return compute(self.collate([inputs[index] for index in indices]))

        with hardware.float32_products(self.precision):
            if self.plain:
                places = range(len(inputs))
                batches = (of_batch(places[start : start + _STOCK_BATCH]) for start in places[::_STOCK_BATCH])
                return [row for rows in batches for row in rows.detach().cpu().numpy()]
            lengths = [len(item.ids) for item in inputs]
            return compute_in_batches(of_batch, lengths, self.batch_tokens, not packed.attends_in_runs(self.device))
