"""The loss of a batch, in as many passes through the model as the token budget needs."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

import torch
import torch.nn.functional as F
from torch.nn.parallel import DistributedDataParallel

from asag.grader.cross_encoder.batching import batch_indices, collate
from asag.grader.cross_encoder.model import CrossEncoder
from asag.training.examples import Example


def backward(
    grader: CrossEncoder, module: torch.nn.Module, answers: Sequence[list[Example]], scale: float
) -> torch.Tensor:
    """Adds up gradients, and returns the summed loss. An answer's examples share a pass, to be compared in it."""
    lengths = [[len(example.input.ids) for example in examples] for examples in answers]
    padded = not grader.network.packed
    sizes = [max(group) * len(group) if padded else sum(group) for group in lengths]
    passes = list(batch_indices(sizes, grader.batch_tokens, padded))
    total = torch.zeros((), device=grader.device)
    for indices in passes:
        more_to_come = isinstance(module, DistributedDataParallel) and indices is not passes[-1]
        with module.no_sync() if more_to_come else nullcontext():  # type: ignore[operator]
            loss = _loss(grader, module, [answers[index] for index in indices])
            (loss * scale).backward()
        total += loss.detach()
    return total


def _loss(grader: CrossEncoder, module: torch.nn.Module, answers: Sequence[list[Example]]) -> torch.Tensor:
    examples: list[Example] = []
    firsts: list[int] = []
    for group in answers:
        firsts += [len(examples)] * len(group)
        examples += group
    outputs = module(collate([example.input for example in examples], grader.encoder, grader.device), by_class=True)
    output, logits = outputs[:, 0], outputs[:, 1:]
    terms = torch.tensor([example[1:-1] for example in examples], device=grader.device)
    target, weight, rise, fall, anchor, hold = terms.T
    classes = logits.new_tensor([example.classes or [0.0] * logits.shape[1] for example in examples])
    by_credit = F.binary_cross_entropy_with_logits(output, target, reduction="none")
    graded = torch.where(classes.any(1), F.cross_entropy(logits, classes, reduction="none"), by_credit)
    tie = torch.where(output > output[firsts], rise, fall)
    distance = partial(F.smooth_l1_loss, output, reduction="none")
    return (weight * graded + tie * distance(output[firsts]) + hold * distance(anchor)).sum()
