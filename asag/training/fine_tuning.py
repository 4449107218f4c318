"""Fine-tuning on graded answers, measured on dev answers after each epoch."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_softmax
from sklearn.metrics import f1_score

from asag.grader.cross_encoder.model import CrossEncoder
from asag.tables import Row
from asag.training.distributed import shared_among_workers
from asag.training.loss import training_examples
from asag.training.optimiser import OnStep, Optimiser
from asag.training.settings import TrialSettings


class Epoch(NamedTuple):
    epoch: int
    train_loss: float
    dev_loss: float
    dev_macro_f1: float
    seconds: float


class FineTuning:
    """Trains the grader in place as it is iterated, and yields after each epoch with the weights of that epoch."""

    def __init__(
        self,
        grader: CrossEncoder,
        train: Sequence[Row],
        dev: Sequence[Row],
        settings: TrialSettings,
        on_step: OnStep | None = None,
    ) -> None:
        self.grader, self._dev = grader, dev
        self._answers = training_examples(grader, train, settings.rationale_weight)
        self._optimiser = Optimiser(grader, settings, len(self._answers), on_step)

    def __iter__(self) -> Iterator[Epoch]:
        for epoch in self._optimiser.epochs_left:
            started = time.perf_counter()
            loss = self._optimiser.run_epoch(self._answers)
            yield Epoch(epoch, loss, *dev_figures(self.grader, self._dev), time.perf_counter() - started)

    def state_dict(self) -> dict[str, Any]:
        return self._optimiser.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._optimiser.load_state_dict(state)


def dev_figures(grader: CrossEncoder, dev: Sequence[Row]) -> tuple[float, float]:
    """The loss and the macro-F1. For scores, the loss is the squared error of the share of the maximum."""
    scores, scale = shared_among_workers(grader.score, dev), grader.scale
    if scale.scored:
        losses = np.square(expit([score.log_odds for score in scores]) - list(map(scale.credit_of, dev)))
    else:
        losses = -(log_softmax([score.logits for score in scores], axis=1) * list(map(scale.target, dev))).sum(1)
    labels, predicted = [row["label"] for row in dev], [score.predicted for score in scores]
    return float(losses.mean()), float(f1_score(labels, predicted, average="macro", zero_division=0.0))
