"""Proof that asag reads a model as plain transformers does. Kinds of model differ in ways that no config tells."""

import torch

from asag.errors import InputError, last_line
from asag.grader.cross_encoder.model import CrossEncoder

# Of different lengths, so that their batch is padded.
_ANSWERS = ("no", "the water is warm as the sun is on it", "the sun")
_REFERENCE = "it is"
_TOLERANCE = 1e-3


def verify(grader: CrossEncoder, precision: str, name: str) -> None:
    """`grader` is in float32, and of no use afterwards. `precision` is the one that the job may run in."""
    model, kind = grader.network.model, f"The model {name} ({type(grader.network.model).__name__})"
    # Plain transformers knows nothing of it.
    grader.network.head = None
    inputs = [
        it.input for it in grader.encoder.prepare([{"answer": it, "references": [_REFERENCE]} for it in _ANSWERS])
    ]
    try:
        with torch.inference_mode():
            stock = [model(**grader.tokenizer(it, _REFERENCE, return_tensors="pt")).logits for it in _ANSWERS]
            expected = grader.network.class_logits(torch.cat(stock))
        found = torch.tensor(grader.run(inputs))[:, 1:]
    except Exception as error:
        raise InputError(f"{kind} cannot be a grader, since it fails on a padded batch: {last_line(error)}") from error
    if not torch.allclose(found, expected, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True):
        raise InputError(
            f"{kind} cannot be a grader: on a padded batch, its logits differ from those of plain transformers "
            f"by {(found - expected).abs().max():.2g}. Choose another model."
        )
    if precision != "float32":
        grader.network.dtype = getattr(torch, precision)
        try:
            grader.run(inputs)
        except RuntimeError as error:
            raise InputError(f"{kind} fails in {precision}: {last_line(error)} Add --set precision=float32.") from error
