"""The prompted grader, which proves as it loads that it reads its model as plain transformers does."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch

from asag.errors import InputError, last_line
from asag.grader import hardware
from asag.grader.batching import compute_in_batches, padding_mask
from asag.grader.interface import GradientGrader, Profile
from asag.grader.prompted.encoding import PromptEncoder, PromptInput
from asag.grader.prompted.network import Endings, PromptedNetwork
from asag.grader.settings import GraderSettings

# Of different lengths, so that their batch is padded.
_TRIAL_ROWS = [{"answer": it, "references": ["the sun"]} for it in ("no", "the water is warm as the sun is on it")]
_TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 0.5, torch.float16: 0.1}


class PromptedGrader(GradientGrader):
    encoder: PromptEncoder
    network: PromptedNetwork

    def __init__(self, model: Any, profile: Profile, settings: GraderSettings) -> None:
        """`model` is on its device, in the precision of `settings`."""
        super().__init__(**vars(profile))
        self.device, self.precision = model.device, settings.precision
        self.batch_tokens = settings.batch_tokens or hardware.default_batch_tokens(model, self.precision)
        inputs = [answer.input for answer in self.encoder.encode(_TRIAL_ROWS)]
        kind = f"This model ({type(model).__name__})"
        advice = "Try --set shortcuts=false, or another model." if settings.shortcuts else "Choose another model."
        try:
            stock = torch.stack([self._stock_logits(model, item) for item in inputs])
            credits = list(self.scale.classes.values())
            self.network = PromptedNetwork(model, self.encoder.reply_tokens, credits, settings.shortcuts)
            gap = (torch.tensor(self.run(inputs))[:, 1:] - self.network.class_logits(stock)).abs().max()
        except Exception as error:
            if hardware.is_out_of_memory(error):
                raise
            raise InputError(f"{kind} fails on a padded batch: {last_line(error)} {advice}") from error
        if not gap <= _TOLERANCE[self.network.dtype]:
            raise InputError(f"{kind} differs from plain transformers by {gap:.2g} on a padded batch. {advice}")

    def run(self, inputs: Sequence[PromptInput]) -> list[list[float]]:
        with torch.inference_mode():
            outputs = self.map_batches(lambda _, batch: self.network(batch, by_class=True), inputs)
        return [row.tolist() for row in outputs]

    def collate(self, inputs: Sequence[PromptInput]) -> Endings:
        """The inputs must begin alike, as those of one batch of `map_batches` do."""
        (before,), endings = {item.before for item in inputs}, [item.answer + item.after for item in inputs]
        lengths = np.array(list(map(len, endings)))
        mask = padding_mask(lengths)
        ids = np.full(mask.shape, self.encoder.pad_id, dtype=np.int64)
        ids[mask] = list(chain(*endings))
        return Endings(before, hardware.to_device(ids, self.device), hardware.to_device(mask, self.device), lengths)

    def map_batches(
        self, compute: Callable[[list[int], Endings], torch.Tensor], inputs: Sequence[PromptInput]
    ) -> list[np.ndarray]:
        by_beginning, found = defaultdict(list), dict[int, np.ndarray]()
        for index, item in enumerate(inputs):
            by_beginning[item.before].append(index)
        for alike in by_beginning.values():

            def of_batch(places: list[int], alike: list[int] = alike) -> torch.Tensor:
                indices = [alike[place] for place in places]
                return compute(indices, self.collate([inputs[index] for index in indices]))

            # The beginning counts too, since each row holds a copy of its keys and values.
            lengths = [sum(map(len, inputs[index])) for index in alike]
            with hardware.float32_products(self.precision):
                found.update(zip(alike, compute_in_batches(of_batch, lengths, self.batch_tokens, True), strict=True))
        return [found[index] for index in range(len(inputs))]

    def _stock_logits(self, model: Any, item: PromptInput) -> torch.Tensor:
        given = {"input_ids": list(chain(*item))}
        if model.config.is_encoder_decoder:
            given["decoder_input_ids"] = [model.config.decoder_start_token_id]
        with torch.no_grad():
            logits = model(**{name: torch.tensor([ids], device=self.device) for name, ids in given.items()}).logits
        return logits[0, -1, list(chain(*self.encoder.reply_tokens))].float().cpu()
