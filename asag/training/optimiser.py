"""AdamW over batches of answers, in one process or in every process of a torch.distributed group."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from transformers import get_linear_schedule_with_warmup

from asag.draws import random_for
from asag.grader.calibration import Calibration
from asag.grader.cross_encoder.model import CrossEncoder
from asag.training.examples import Example
from asag.training.loss import backward
from asag.training.settings import TrialSettings
from asag.training.workers import rank_and_workers

_MAX_GRADIENT_NORM = 1.0
# Batches are cut from sorted pools of this many, which keeps padding low and the order still random.
_BATCHES_IN_A_POOL = 32


class DivergedError(ArithmeticError):
    """Training would end the same way if it were tried again."""


class Optimiser:
    """`batch_size` is global: each worker takes its share of every batch, so their number changes no update."""

    def __init__(self, grader: CrossEncoder, settings: TrialSettings, answers_an_epoch: int) -> None:
        self._grader, self._settings = grader, settings
        self._rank, self._workers = rank_and_workers()
        grader.calibration = Calibration(questions=grader.calibration.questions)
        network = grader.network
        network.model.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
        network.freeze_lowest(settings.frozen_layers)
        self._module = DistributedDataParallel(network, find_unused_parameters=True) if self._workers > 1 else network
        steps = settings.epochs * math.ceil(answers_an_epoch / settings.batch_size)
        self._adam = _adam(network, settings)
        self._schedule = get_linear_schedule_with_warmup(self._adam, int(settings.warmup * steps), steps)
        self._epochs_done = 0

    @property
    def epochs_left(self) -> range:
        return range(self._epochs_done + 1, self._settings.epochs + 1)

    def state_dict(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self._parts.items()} | {"epochs_done": self._epochs_done}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._parts.items():
            part.load_state_dict(state[name])
        self._epochs_done = state["epochs_done"]
        self._grader.forget()

    @property
    def _parts(self) -> dict[str, Any]:
        return {"network": self._grader.network, "adam": self._adam, "schedule": self._schedule}

    def run_epoch(self, answers: Sequence[list[Example]]) -> float:
        """Returns the mean loss of an answer. Each epoch is seeded afresh, so a resumed run draws the same."""
        grader, network, epoch = self._grader, self._grader.network, self._epochs_done + 1
        torch.manual_seed(random_for("dropout", self._settings.seed, epoch, self._rank).getrandbits(32))
        loss = torch.zeros((), device=grader.device)
        network.train(self._settings.dropout)
        for batch in _shuffled_batches(answers, self._settings, epoch, by_length=not network.packed):
            # A worker with no share still joins the exchange of gradients.
            share = batch[self._rank :: self._workers] or [[batch[0][0]._replace(weight=0.0)]]
            loss += backward(grader, self._module, share, self._workers / len(batch))
            if not torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM).isfinite():
                raise DivergedError(f"the loss became NaN in epoch {epoch}. Try a lower learning rate.")
            self._adam.step()
            self._adam.zero_grad()
            self._schedule.step()
        self._epochs_done = epoch
        network.eval()
        grader.forget()
        if self._workers > 1:
            dist.all_reduce(loss)
        return loss.item() / len(answers)


def _adam(network: torch.nn.Module, settings: TrialSettings) -> torch.optim.Optimizer:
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
