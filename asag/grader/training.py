"""Fine-tuning, in one process or in every process of a torch.distributed group."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist
import torch.nn.functional as F
from sklearn.metrics import f1_score
from torch.nn.parallel import DistributedDataParallel
from transformers import get_linear_schedule_with_warmup

from asag.draws import random_for
from asag.grader.encoding import Row
from asag.grader.examples import Example, training_examples
from asag.grader.scoring import Grader
from asag.grader.settings import TrialSettings
from asag.tables import CORRECT

_MAX_GRADIENT_NORM = 1.0
# Batches are cut from sorted pools of this many, which keeps padding low and the order still random.
_BATCHES_IN_A_POOL = 32


class Epoch(NamedTuple):
    epoch: int
    train_loss: float
    dev_loss: float
    dev_macro_f1: float
    seconds: float


def fine_tune(
    grader: Grader,
    train: Sequence[Row],
    dev: Sequence[Row],
    settings: TrialSettings,
    on_step: Callable[[int, int], None] | None = None,
) -> Iterator[Epoch]:
    """Trains the grader in place, and yields after each epoch with the weights of that epoch.

    `batch_size` is global: each worker takes its share of every batch, so their number does not change the update.
    """
    rank, workers = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    torch.manual_seed(settings.seed + rank)
    network = grader.network
    network.model.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
    module = DistributedDataParallel(network, find_unused_parameters=True) if workers > 1 else network
    answers = training_examples(grader.encoder, train, settings.rationale_weight)
    steps = settings.epochs * math.ceil(len(answers) / settings.batch_size)
    optimizer = _optimizer(network, settings)
    schedule = get_linear_schedule_with_warmup(optimizer, int(settings.warmup * steps), steps)

    for epoch in range(1, settings.epochs + 1):
        started, loss = time.perf_counter(), torch.zeros((), device=grader.device)
        network.train()
        for batch in _shuffled_batches(answers, settings, epoch, by_length=not network.packed):
            # A worker with no share still joins the exchange of gradients.
            share = [example for answer in batch[rank::workers] for example in answer]
            loss += _backward(grader, module, share or [batch[0][0]._replace(weight=0.0)], workers / len(batch))
            torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM, error_if_nonfinite=True)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            if on_step:
                on_step(schedule.last_epoch, steps)
        network.eval()
        grader.forget()
        if workers > 1:
            dist.all_reduce(loss)
        dev_loss, dev_macro_f1 = dev_figures(grader, dev, rank, workers)
        yield Epoch(epoch, loss.item() / len(answers), dev_loss, dev_macro_f1, time.perf_counter() - started)


def _optimizer(network: torch.nn.Module, settings: TrialSettings) -> torch.optim.Optimizer:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [matrix for matrix in trained if matrix.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [vector for vector in trained if vector.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=settings.learning_rate, eps=settings.adam_epsilon, fused=True)


def _shuffled_batches(
    answers: Sequence[list[Example]], settings: TrialSettings, epoch: int, by_length: bool
) -> list[list[list[Example]]]:
    draws = random_for("batches", settings.seed, epoch)
    order = draws.sample(answers, len(answers))
    if by_length:
        size = settings.batch_size * _BATCHES_IN_A_POOL
        pools = (order[start : start + size] for start in range(0, len(order), size))
        order = [answer for pool in pools for answer in sorted(pool, key=lambda answer: len(answer[0].input.ids))]
    batches = [order[start : start + settings.batch_size] for start in range(0, len(order), settings.batch_size)]
    draws.shuffle(batches)
    return batches


def _backward(grader: Grader, module: torch.nn.Module, examples: Sequence[Example], scale: float) -> torch.Tensor:
    """Adds up gradients over as many passes as the token budget needs, and returns the summed loss."""
    passes = list(grader.batches([example.input for example in examples]))
    total = torch.zeros((), device=grader.device)
    for indices, batch in passes:
        target, weight = torch.tensor([examples[index][1:] for index in indices], device=grader.device).T
        more_to_come = isinstance(module, DistributedDataParallel) and indices is not passes[-1][0]
        with module.no_sync() if more_to_come else nullcontext():  # type: ignore[operator]
            loss = F.binary_cross_entropy_with_logits(module(batch), target, weight, reduction="sum")
            (loss * scale).backward()
        total += loss.detach()
    return total


def dev_figures(grader: Grader, dev: Sequence[Row], rank: int = 0, workers: int = 1) -> tuple[float, float]:
    """The loss and the macro-F1, with each answer scored by exactly one worker."""
    log_odds = torch.zeros(len(dev), device=grader.device)
    log_odds[rank::workers] = torch.tensor([score.log_odds for score in grader.score(dev[rank::workers])])
    if workers > 1:
        dist.all_reduce(log_odds)
    correct = np.array([row["label"] == CORRECT for row in dev])
    loss = F.binary_cross_entropy_with_logits(log_odds.cpu(), torch.tensor(correct, dtype=torch.float32))
    return loss.item(), float(f1_score(correct, log_odds.cpu().numpy() > 0, average="macro", zero_division=0.0))
