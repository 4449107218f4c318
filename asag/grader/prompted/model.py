"""The prompted grader, which proves as it loads that it reads its model as plain transformers does."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from asag.errors import InputError, last_line
from asag.grader import hardware
from asag.grader.batching import compute_in_batches
from asag.grader.interface import AnyInputs, GradientGrader, Profile
from asag.grader.prompted.encoding import PromptEncoder, PromptInput
from asag.grader.prompted.network import Endings, PromptedNetwork
from asag.grader.settings import GraderSettings
from asag.grader.token_inputs import TokenInputs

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

    def gather(self, inputs: AnyInputs) -> TokenInputs:
        """Holds the tokens from the answer on."""
        if isinstance(inputs, TokenInputs):
            return inputs
        items: Any = self.encoder.from_arrow(inputs) if isinstance(inputs, pa.Array) else inputs
        endings, groups = [item.answer + item.after for item in items], [hash(item.before) for item in items]
        lengths = np.array(list(map(len, endings)), np.int64)
        return TokenInputs(
            ids=hardware.to_device(np.fromiter(chain(*endings), np.int64), self.device),
            offsets=lengths.cumsum() - lengths,
            lengths=lengths,
            answer_start=0,
            answer_sizes=np.array([len(item.answer) for item in items], np.int64),
            groups=np.array(groups, np.int64),
            beginnings={group: item.before for group, item in zip(groups, items, strict=True)},
        )

    def collate(self, inputs: AnyInputs) -> Endings:
        """The inputs must begin alike, as those of one batch of `map_batches` do."""
        inputs = self.gather(inputs)
        (group,) = np.unique(inputs.groups).tolist()
        ids, mask = inputs.padded(self.encoder.pad_id)
        return Endings(inputs.beginnings[group], ids, mask, inputs.lengths)

    def map_batches(self, compute: Callable[[np.ndarray, Endings], torch.Tensor], inputs: AnyInputs) -> torch.Tensor:
        gathered = self.gather(inputs)

        def of_batch(places: np.ndarray) -> torch.Tensor:
            return compute(places, self.collate(gathered.take(places)))

        # The beginning counts too, since each row holds a copy of its keys and values.
        groups, of_input = np.unique(gathered.groups, return_inverse=True)
        lengths = gathered.lengths + np.array([len(gathered.beginnings[it]) for it in groups.tolist()])[of_input]
        with hardware.float32_products(self.precision):
            return compute_in_batches(of_batch, lengths, gathered.groups, self.batch_tokens, True)

    def _stock_logits(self, model: Any, item: PromptInput) -> torch.Tensor:
        given = {"input_ids": list(chain(*item))}
        if model.config.is_encoder_decoder:
            given["decoder_input_ids"] = [model.config.decoder_start_token_id]
        with torch.no_grad():
            logits = model(**{name: torch.tensor([ids], device=self.device) for name, ids in given.items()}).logits
        return logits[0, -1, list(chain(*self.encoder.reply_tokens))].float().cpu()
