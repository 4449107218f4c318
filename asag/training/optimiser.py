"""AdamW over batches of answers, in one process or in every process of a torch.distributed group."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from transformers import get_linear_schedule_with_warmup

from asag.draws import random_for
from asag.errors import JobError
from asag.grader.batching import batch_indices
from asag.grader.calibration import Calibration
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.hardware import float32_products, is_out_of_memory
from asag.training.distributed import rank_and_workers, sum_over_workers, take_first_workers_weights
from asag.training.loss import Example, summed_loss
from asag.training.settings import TrialSettings

_MAX_GRADIENT_NORM = 1.0
# From torch's 65,536, a short training would skip many of its steps while the scale came down.
_FIRST_LOSS_SCALE = 1024.0
# Batches are cut from sorted pools of this many, which keeps padding low and the order still random.
_BATCHES_IN_A_POOL = 32

# Is told how many steps of the whole training are left, as an epoch begins and after each step.
OnStep = Callable[[int], None]


class DivergedError(ArithmeticError):
    """Training would end the same way if it were tried again."""


class Optimiser:
    """`batch_size` is global: each worker takes its share of every batch, so their number changes no update."""

    def __init__(
        self, grader: CrossEncoder, settings: TrialSettings, answers_an_epoch: int, on_step: OnStep | None = None
    ) -> None:
        self._grader, self._settings, self._on_step = grader, settings, on_step or (lambda steps_left: None)
        self._rank, self._workers = rank_and_workers()
        grader.calibration = Calibration(questions=grader.calibration.questions)
        network = grader.network
        network.model.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
        network.freeze_lowest(settings.frozen_layers)
        take_first_workers_weights(network)
        self._trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self._steps = settings.epochs * math.ceil(answers_an_epoch / settings.batch_size)
        self._adam = _adam(self._trained, settings)
        self._schedule = get_linear_schedule_with_warmup(self._adam, int(settings.warmup * self._steps), self._steps)
        # Small gradients would underflow in float16.
        self._scaler = torch.GradScaler(grader.device.type, _FIRST_LOSS_SCALE, enabled=grader.precision == "float16")
        # Apart from the grader's own, since a pass without gradients needs far less memory.
        self._batch_tokens = grader.batch_tokens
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
        parts = {"network": self._grader.network, "adam": self._adam, "schedule": self._schedule}
        return parts | {"scaler": self._scaler} if self._scaler.is_enabled() else parts

    def run_epoch(self, answers: Sequence[list[Example]]) -> float:
        """Returns the mean loss of an answer. Each epoch is seeded afresh, so a resumed run draws the same."""
        grader, network, epoch = self._grader, self._grader.network, self._epochs_done + 1
        torch.manual_seed(random_for("dropout", self._settings.seed, epoch, self._rank).getrandbits(32))
        loss = torch.zeros((), device=grader.device)
        network.train(self._settings.dropout)
        self._on_step(self._steps_left)
        for batch in _shuffled_batches(answers, self._settings, epoch, by_length=not network.packed):
            batch_loss = self._backward(batch[self._rank :: self._workers], 1 / len(batch))
            sum_over_workers(batch_loss, self._trained)
            loss += batch_loss
            self._step(batch_loss, epoch)
            self._on_step(self._steps_left)
        self._epochs_done = epoch
        network.eval()
        grader.forget()
        return loss.item() / len(answers)

    @property
    def _steps_left(self) -> int:
        return int(self._steps - self._schedule.last_epoch)

    def _step(self, loss: torch.Tensor, epoch: int) -> None:
        self._scaler.unscale_(self._adam)
        if not torch.nn.utils.clip_grad_norm_(self._trained, _MAX_GRADIENT_NORM).isfinite():
            # Where only the scaled gradients overflow, the scaler skips the step and lowers its scale.
            is_overflow = self._scaler.get_scale() > 1 and loss.isfinite()
            if not is_overflow:
                raise DivergedError(f"the loss became NaN in epoch {epoch}. Try a lower learning rate.")
        self._scaler.step(self._adam)
        self._scaler.update()
        self._adam.zero_grad()
        self._schedule.step()

    def _backward(self, answers: Sequence[list[Example]], weight: float) -> torch.Tensor:
        """Leaves the gradients of the weighted loss, and returns the loss. Halves passes that run out of memory."""
        padded = self._grader.network.pads
        sizes = _sizes(self._grader, answers)
        while True:
            total = torch.zeros((), device=self._grader.device)
            try:
                for indices in batch_indices(sizes, self._batch_tokens, padded):
                    total += self._pass([answers[index] for index in indices], weight)
                return total
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(indices) == 1:
                    raise JobError("Training on a single answer ran out of memory. Lower max_tokens.") from error
                failed = [sizes[index] for index in indices]
                self._batch_tokens = (max(failed) * len(failed) if padded else sum(failed)) // 2
            # The pass may have added part of its gradients, so the whole batch starts again.
            self._adam.zero_grad()

    def _pass(self, answers: Sequence[list[Example]], weight: float) -> torch.Tensor:
        with float32_products(self._grader.precision):
            loss = summed_loss(self._grader, answers)
            self._scaler.scale(loss * weight).backward()
        return loss.detach()


def _sizes(grader: CrossEncoder, answers: Sequence[list[Example]]) -> list[int]:
    """What each answer takes of the token budget. Its examples share a pass, to be compared in it."""
    lengths = [[grader.tokens(example.input) for example in examples] for examples in answers]
    # A short answer with many examples is padded to the length of a long one with few.
    most_examples = max(map(len, answers), default=0)
    return [max(group) * most_examples if grader.network.pads else sum(group) for group in lengths]


def _adam(trained: Sequence[torch.Tensor], settings: TrialSettings) -> torch.optim.Optimizer:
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
