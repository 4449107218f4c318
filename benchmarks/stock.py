"""The stock tools, used as their docs advise, on the plain model."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shap
import torch
import transformers
from captum.attr import LayerIntegratedGradients

from asag.grader import hardware, pretrained
from asag.grader.cross_encoder import checkpoint
from asag.grader.cross_encoder.fast import prepacked
from asag.tables import Row

BATCH = 32
IG_STEPS = 50
# Captum is quickest on a CPU when its steps go through in batches of about this many tokens.
_IG_TOKENS = 2560


def log_odds(logits: torch.Tensor, positive: int | None) -> torch.Tensor:
    others = [index for index in range(logits.shape[1]) if index != positive]
    return logits[:, positive] - logits[:, others].logsumexp(1)


class Stock:
    """In float32. `onednn` gives the model's linear layers the kernels and the weight layout that ours have."""

    def __init__(self, folder: Path, onednn: bool = False) -> None:
        self.device = hardware.best_device()
        self.tokenizer = pretrained.load_tokenizer(folder)
        self.model = checkpoint.load_model(folder).to(self.device).eval().requires_grad_(False)
        if onednn:
            for layer in self.model.base_model.encoder.layer:
                prepacked.prepack(layer, self.model.config.hidden_act)
        self.positive = checkpoint.positive_class(self.model.config)
        self._pipeline = transformers.pipeline(
            "text-classification", self.model, tokenizer=self.tokenizer, device=self.device
        )

    def accepts(self, rows: Sequence[Row]) -> list[bool]:
        pairs = [{"text": row["answer"], "text_pair": row["references"][0]} for row in rows]
        label = self.model.config.id2label[self.positive]
        results: Any = self._pipeline(pairs, batch_size=BATCH, top_k=None, truncation=True)
        return [any(item["label"] == label and item["score"] > 0.5 for item in result) for result in results]

    def integrated_gradients(self, row: Row) -> np.ndarray:
        inputs = self.tokenizer(row["answer"], row["references"][0], return_tensors="pt").to(self.device)
        in_answer = torch.tensor([side == 0 for side in inputs.sequence_ids()], device=self.device)
        ids = inputs.pop("input_ids")

        def forward(ids: torch.Tensor) -> torch.Tensor:
            return self._log_odds({name: value.expand_as(ids) for name, value in inputs.items()} | {"input_ids": ids})

        scores = LayerIntegratedGradients(forward, self.model.get_input_embeddings()).attribute(
            ids,
            ids.masked_fill(in_answer, self.tokenizer.mask_token_id),
            n_steps=IG_STEPS,
            internal_batch_size=_IG_TOKENS // ids.shape[1] if self.device.type == "cpu" else None,
        )
        return scores[0, in_answer].sum(-1).detach().cpu().numpy()

    def shap_values(self, row: Row, batch: int = BATCH) -> tuple[np.ndarray, int]:
        """The value of each of the answer's tokens, and how many texts the model was given."""
        evaluations = 0

        @torch.inference_mode()
        def predict(texts: np.ndarray) -> np.ndarray:
            nonlocal evaluations
            evaluations += len(texts)
            inputs = self.tokenizer(
                list(map(str, texts)),
                row["references"] * len(texts),
                padding=True,
                truncation=True,
                return_tensors="pt",
            )
            return self._log_odds(inputs.to(self.device)).cpu().numpy()

        explainer = shap.Explainer(predict, shap.maskers.Text(self.tokenizer))
        return explainer([row["answer"]], batch_size=batch, silent=True).values[0][1:-1], evaluations

    def _log_odds(self, inputs: Any) -> torch.Tensor:
        return log_odds(self.model(**inputs).logits.float(), self.positive)


class BatchedStock(Stock):
    """As a careful user would run them on a GPU: in bfloat16, on `batch` answers of like length at a time."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.model.to(torch.bfloat16)

    def all_log_odds(self, rows: Sequence[Row], batch: int) -> list[np.ndarray]:
        with torch.inference_mode():
            return self._in_batches(lambda inputs, _: self._log_odds(inputs), rows, batch)

    def all_integrated_gradients(self, rows: Sequence[Row], batch: int) -> list[np.ndarray]:
        """A score for each place of an answer's padded input. All the steps of a batch go through in one pass."""

        def of_batch(inputs: dict[str, torch.Tensor], in_answer: Callable[[], torch.Tensor]) -> torch.Tensor:
            def forward(*tensors: torch.Tensor) -> torch.Tensor:
                return self._log_odds(dict(zip(["input_ids", *inputs], tensors, strict=True)))

            ids = inputs.pop("input_ids")
            scores = LayerIntegratedGradients(forward, self.model.get_input_embeddings()).attribute(
                ids,
                ids.masked_fill(in_answer(), self.tokenizer.mask_token_id),
                additional_forward_args=tuple(inputs.values()),
                n_steps=IG_STEPS,
            )
            return scores.detach().sum(-1)

        return self._in_batches(of_batch, rows, batch)

    def all_shap_values(self, rows: Sequence[Row], batch: int) -> list[np.ndarray]:
        """Here `batch` counts masked texts, since shap explains one answer at a time."""
        return [self.shap_values(row, batch)[0] for row in rows]

    def _in_batches(self, compute: Callable[..., torch.Tensor], rows: Sequence[Row], batch: int) -> list[np.ndarray]:
        """The results leave the device at the end, so that the next batch is padded while this one computes."""
        encoded = self.tokenizer(
            [row["answer"] for row in rows], [row["references"][0] for row in rows], truncation=True
        )
        order = np.argsort([len(ids) for ids in encoded["input_ids"]]).tolist()

        def padded(values: list[list[Any]], fill: int) -> torch.Tensor:
            array = np.full((len(values), len(values[-1])), fill)
            for row, of_answer in zip(array, values, strict=True):
                row[: len(of_answer)] = of_answer
            return hardware.to_device(array, self.device)

        def in_answer(chosen: list[int]) -> torch.Tensor:
            return padded([[side == 0 for side in encoded.sequence_ids(index)] for index in chosen], False)

        found = []
        for start in range(0, len(order), batch):
            chosen = order[start : start + batch]
            inputs = {
                name: padded([values[it] for it in chosen], self.tokenizer.pad_token_id if name == "input_ids" else 0)
                for name, values in encoded.items()
            }
            found.append(compute(inputs, partial(in_answer, chosen)))
        results = [row for part in found for row in part.float().cpu().numpy()]
        return [results[place] for place in np.argsort(order)]
