"""A classifier's own forward pass, from embeddings. Given no ids, several kinds need help to find what they pool."""

from inspect import signature
from typing import Any

import torch
import torch.nn.functional as F
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from asag.grader.batching import Batch
from asag.grader.cross_encoder.fast.layout import runs


def plain_pass(
    model: Any, batch: Batch, embeddings: torch.Tensor, has_segments: bool, layer: int | None
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """The logits, and every token's state as that `layer` gets it, if one is given."""
    # Models without segments, such as DistilBERT, take no such argument.
    inputs = {"inputs_embeds": embeddings, "attention_mask": batch.mask.long()}
    inputs |= {"token_type_ids": batch.type_ids} if has_segments else {}
    if not _pools_last_token(model.config):
        return _pass(model, inputs, layer)
    # Its last token must be a real one, so each run of inputs of one length goes alone, with no padding.
    logits, states = [], []
    for rows in runs(batch.lengths):
        length = int(batch.lengths[rows.start])
        of_run, hidden = _pass(model, {name: it[rows, :length] for name, it in inputs.items()}, layer)
        logits.append(of_run)
        if hidden is not None:
            states.append(F.pad(hidden, (0, 0, 0, embeddings.shape[1] - length)))
    return torch.cat(logits), torch.cat(states) if states else None


def _pools_last_token(config: Any) -> bool:
    return bool(config.is_encoder_decoder) or config.model_type not in MODEL_FOR_MASKED_LM_MAPPING_NAMES


def _pass(model: Any, inputs: dict[str, torch.Tensor], layer: int | None) -> tuple[torch.Tensor, torch.Tensor | None]:
    if model.config.is_encoder_decoder:
        return _through_decoder(model, inputs, layer)
    if "global_attention_mask" in signature(model.forward).parameters:
        inputs["global_attention_mask"] = torch.zeros_like(inputs["attention_mask"])
        inputs["global_attention_mask"][:, 0] = 1
    output = model(**inputs, output_hidden_states=layer is not None)
    return output.logits, None if layer is None else output.hidden_states[:-1][layer]


def _through_decoder(
    model: Any, inputs: dict[str, torch.Tensor], layer: int | None
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """BART's decoder reads the input again, one place later, and its classifier takes no embeddings."""
    embeddings = inputs["inputs_embeds"]
    first = model.get_input_embeddings()(
        torch.full_like(inputs["attention_mask"][:, :1], model.config.decoder_start_token_id)
    )
    shifted = torch.cat([first, embeddings[:, :-1]], 1)
    output = model.base_model(
        **inputs, decoder_inputs_embeds=shifted, use_cache=False, output_hidden_states=layer is not None
    )
    logits = model.classification_head(output.last_hidden_state[:, -1])
    return logits, None if layer is None else output.encoder_hidden_states[:-1][layer]
