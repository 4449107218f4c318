"""The stock tools, used as their docs advise, on the plain model in float32."""

from collections.abc import Sequence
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
    """`onednn` gives the model's linear layers the kernels and the weight layout that ours have."""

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

    def shap_values(self, row: Row) -> tuple[np.ndarray, int]:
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
        return explainer([row["answer"]], batch_size=BATCH, silent=True).values[0][1:-1], evaluations

    def _log_odds(self, inputs: Any) -> torch.Tensor:
        return log_odds(self.model(**inputs).logits, self.positive)
