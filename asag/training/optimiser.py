"""AdamW over batches of answers, in one process or in every process of a torch.distributed group."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn import Parameter
from transformers import get_linear_schedule_with_warmup

from asag.draws import random_for
from asag.errors import DivergedError
from asag.grader.calibration import Calibration
from asag.grader.cross_encoder.model import CrossEncoder
from asag.training.distributed import rank_and_workers, read_total
from asag.training.loss import Example
from asag.training.passes import Passes
from asag.training.settings import TrialSettings

_MAX_GRADIENT_NORM = 1.0
# From torch's 65,536, a short training would skip many of its steps while the scale came down.
_FIRST_LOSS_SCALE = 1024.0
# Batches are cut from sorted pools of this many, which keeps padding low and the order still random.
_BATCHES_IN_A_POOL = 32
# A step never waits for the device, so a long epoch that has diverged is noticed only this often.
_STEPS_BETWEEN_READS = 200

# Is told how many steps of the whole training are left, as an epoch begins and after each step.
OnStep = Callable[[int], None]


class Optimiser:
    """`batch_size` is global: each worker takes its share of every batch, so their number changes no update."""

    def __init__(
        self,
        grader: CrossEncoder,
        settings: TrialSettings,
        answers_an_epoch: int,
        on_step: OnStep | None = None,
        halves_passes: bool = True,
    ) -> None:
        self._grader, self._settings, self._on_step = grader, settings, on_step or (lambda steps_left: None)
        self._rank, _ = rank_and_workers()
        grader.calibration = Calibration(questions=grader.calibration.questions)
        network = grader.network
        network.model.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
        network.freeze_lowest(settings.frozen_layers)
        self._trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self._steps = settings.epochs * math.ceil(answers_an_epoch / settings.batch_size)
        self._adam = _adam(self._trained, settings)
        self._schedule = get_linear_schedule_with_warmup(self._adam, int(settings.warmup * self._steps), self._steps)
        # Small gradients would underflow in float16.
        self._scaler = torch.GradScaler(grader.device.type, _FIRST_LOSS_SCALE, enabled=grader.precision == "float16")
        self._passes = Passes(grader, self._trained, self._scaler, halves_passes)
        self._epochs_done = 0

    @property
    def epochs_left(self) -> range:
        return range(self._epochs_done + 1, self._settings.epochs + 1)

    def state_dict(self) -> dict[str, Any]:
        """Without the frozen weights, which a resumed training loads with its model."""
        weights = self._grader.network.state_dict(keep_vars=True)
        changed = {
            name: it.detach() for name, it in weights.items() if it.requires_grad or not isinstance(it, Parameter)
        }
        state = {name: part.state_dict() for name, part in self._parts.items()}
        return state | {"network": changed, "epochs_done": self._epochs_done}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        network = self._grader.network
        network.load_state_dict(network.state_dict() | state["network"])
        for name, part in self._parts.items():
            part.load_state_dict(state[name])
        self._epochs_done = state["epochs_done"]
        self._grader.forget()

    @property
    def _parts(self) -> dict[str, Any]:
        parts = {"adam": self._adam, "schedule": self._schedule}
        return parts | {"scaler": self._scaler} if self._scaler.is_enabled() else parts

    def run_epoch(self, answers: Sequence[list[Example]]) -> float:
        """Returns the mean loss of an answer. Each epoch is seeded afresh, so a resumed run draws the same."""
        grader, network, epoch = self._grader, self._grader.network, self._epochs_done + 1
        torch.manual_seed(random_for("dropout", self._settings.seed, epoch, self._rank).getrandbits(32))
        loss = torch.zeros((), device=grader.device)
        network.train(self._settings.dropout)
        self._on_step(self._steps_left)
        batches = _shuffled_batches(answers, self._settings, epoch, by_length=not network.packed)
        for number, batch in enumerate(batches, start=1):
            loss += self._passes.backward(batch)
            loss.masked_fill_(self._step(), math.nan)
            self._on_step(self._steps_left)
            if number % _STEPS_BETWEEN_READS == 0:
                _read_loss(loss, epoch)
        total = _read_loss(loss, epoch)
        self._epochs_done = epoch
        network.eval()
        grader.forget()
        return total / len(answers)

    @property
    def _steps_left(self) -> int:
        return int(self._steps - self._schedule.last_epoch)

    def _step(self) -> torch.Tensor:
        """Returns whether the gradients were past saving. That stays on the device, since reading it would wait."""
        self._scaler.unscale_(self._adam)
        is_lost = ~torch.nn.utils.clip_grad_norm_(self._trained, _MAX_GRADIENT_NORM).isfinite()
        if self._scaler.is_enabled():
            # While the scale can still come down, this is an overflow, and the scaler has Adam skip the step.
            is_lost &= self._scaler.scale(torch.ones((), device=is_lost.device)) <= 1
        self._scaler.step(self._adam)
        self._scaler.update()
        self._adam.zero_grad()
        self._schedule.step()
        return is_lost


def _read_loss(loss: torch.Tensor, epoch: int) -> float:
    """Every worker reads the same, so that they stop together."""
    if not math.isfinite(total := read_total(loss)):
        raise DivergedError(f"the loss became NaN in epoch {epoch}. Try a lower learning rate.")
    return total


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
