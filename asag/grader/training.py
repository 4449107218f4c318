"""Fine-tuning on graded answers, measured on dev answers after each epoch."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.metrics import f1_score

from asag.grader.encoding import Row
from asag.grader.examples import training_examples
from asag.grader.optimiser import Optimiser
from asag.grader.scoring import Grader
from asag.grader.settings import TrialSettings
from asag.grader.workers import shared_among_workers
from asag.tables import CORRECT


class Epoch(NamedTuple):
    epoch: int
    train_loss: float
    dev_loss: float
    dev_macro_f1: float
    seconds: float


class FineTuning:
    """Trains the grader in place as it is iterated, and yields after each epoch with the weights of that epoch."""

    def __init__(self, grader: Grader, train: Sequence[Row], dev: Sequence[Row], settings: TrialSettings) -> None:
        self.grader, self._dev = grader, dev
        self._answers = training_examples(grader.encoder, train, settings.rationale_weight)
        self._optimiser = Optimiser(grader, settings, len(self._answers))

    def __iter__(self) -> Iterator[Epoch]:
        for epoch in self._optimiser.epochs_left:
            started = time.perf_counter()
            loss = self._optimiser.run_epoch(self._answers)
            yield Epoch(epoch, loss, *dev_figures(self.grader, self._dev), time.perf_counter() - started)

    def state_dict(self) -> dict[str, Any]:
        return self._optimiser.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._optimiser.load_state_dict(state)


def dev_figures(grader: Grader, dev: Sequence[Row]) -> tuple[float, float]:
    """The loss and the macro-F1."""
    log_odds = torch.tensor([score.log_odds for score in shared_among_workers(grader.score, dev)])
    correct = np.array([row["label"] == CORRECT for row in dev])
    loss = F.binary_cross_entropy_with_logits(log_odds, torch.tensor(correct, dtype=torch.float32))
    return loss.item(), float(f1_score(correct, log_odds.numpy() > 0, average="macro", zero_division=0.0))
