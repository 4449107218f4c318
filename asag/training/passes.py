"""The gradients of one batch: in as many passes as memory needs, and summed over the workers."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel

from asag.errors import JobError
from asag.grader.batching import batch_indices
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.hardware import float32_products, is_out_of_memory
from asag.training.distributed import rank_and_workers
from asag.training.loss import Example, summed_loss

Answers = Sequence[list[Example]]

_TOKENS_ON_A_GPU = 16384


def token_budget(grader: CrossEncoder) -> int:
    """It does not follow a GPU's free memory, or a trial's dropout would depend on its neighbours."""
    return grader.settings.batch_tokens or (_TOKENS_ON_A_GPU if grader.device.type == "cuda" else grader.batch_tokens)


class Passes:
    """Unless it `halves` a pass that runs out of memory, it raises the error. Other passes draw other dropout."""

    def __init__(self, grader: CrossEncoder, trained: Sequence[torch.Tensor], scaler: Any, halves: bool) -> None:
        self._grader, self._trained, self._scaler, self._halves = grader, trained, scaler, halves
        self._rank, self._workers = rank_and_workers()
        self._loss: Any = _Loss(grader, trained if self._workers > 1 else ())
        if self._workers > 1:
            self._loss = DistributedDataParallel(self._loss, forward_sync_buffers=False)
        self._batch_tokens = token_budget(grader)
        self._batches_done = self._most_that_fitted = 0
        self._ran_out = False

    def backward(self, batch: Answers) -> torch.Tensor:
        """Leaves the gradients of the whole batch's mean loss, and returns the summed loss of this worker's share."""
        answers = batch[self._rank :: self._workers]
        # DistributedDataParallel takes the mean over the workers.
        weight = self._workers / len(batch)
        total, last = self._accumulate(answers, weight)
        if self._workers > 1:
            total += self._exchange(last, weight)
        for parameter in self._trained:
            # Several workers give an unused parameter zeros, so one does too.
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        self._batches_done += 1
        return total

    def _accumulate(self, answers: Answers, weight: float) -> tuple[torch.Tensor, Answers]:
        """Runs the passes that can be repeated. Returns their loss, and the answers that are left for the exchange."""
        padded, sizes = self._grader.network.pads, _sizes(self._grader, answers)
        while True:
            total = torch.zeros((), device=self._grader.device)
            passes = [list(indices) for indices in batch_indices(sizes, self._batch_tokens, padded)]
            tokens = [max(sizes[i] for i in it) * len(it) if padded else sum(sizes[i] for i in it) for it in passes]
            last = passes.pop() if passes and self._may_overlap(tokens[-1]) else []
            try:
                with self._loss.no_sync() if self._workers > 1 else nullcontext():
                    for number, indices in enumerate(passes):
                        total += self._pass([answers[index] for index in indices], weight)
                        # The first batch has the room that Adam's state will take.
                        if self._batches_done:
                            self._most_that_fitted = max(self._most_that_fitted, tokens[number])
                return total, [answers[index] for index in last]
            except (RuntimeError, MemoryError) as error:
                if not (is_out_of_memory(error) and self._halves):
                    raise
                if len(indices) == 1:
                    raise JobError("Training on a single answer ran out of memory. Lower max_tokens.") from error
                self._batch_tokens, self._ran_out = tokens[number] // 2, True
            # The pass may have added part of its gradients, so the whole batch starts again.
            self._grader.network.zero_grad()

    def _may_overlap(self, tokens: int) -> bool:
        """Gradients travel during the last backward pass. That one cannot be repeated, so it must be known to fit."""
        return self._workers > 1 and not self._ran_out and tokens <= self._most_that_fitted

    def _exchange(self, answers: Answers, weight: float) -> torch.Tensor:
        """Every worker does this once for each batch, even with no answers."""
        try:
            return self._pass(answers, weight)
        except (RuntimeError, MemoryError) as error:
            if is_out_of_memory(error):
                raise JobError("A worker ran out of memory while it sent its gradients. Lower batch_tokens.") from error
            raise

    def _pass(self, answers: Answers, weight: float) -> torch.Tensor:
        with float32_products(self._grader.precision):
            loss: torch.Tensor = self._loss(answers)
            self._scaler.scale(loss * weight).backward()
        return loss.detach()


class _Loss(torch.nn.Module):
    def __init__(self, grader: CrossEncoder, awaited: Sequence[torch.Tensor]) -> None:
        super().__init__()
        self.network, self._grader, self._awaited = grader.network, grader, awaited

    def forward(self, answers: Answers) -> torch.Tensor:
        loss = summed_loss(self._grader, answers) if answers else torch.zeros((), device=self._grader.device)
        # DistributedDataParallel orders its buckets by the first pass, and gradients come last layer first.
        return _Reaching.apply(loss, *reversed(self._awaited)) if self._awaited else loss


class _Reaching(torch.autograd.Function):
    """Leads the backward pass to parameters that the loss does not use, for DistributedDataParallel awaits them all.

    Its own `find_unused_parameters` would read from the device in every step.
    """

    @staticmethod
    def forward(context: Any, loss: torch.Tensor, *parameters: torch.Tensor) -> torch.Tensor:
        return loss.clone()

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return gradients[0], *(None for _ in context.needs_input_grad[1:])


def _sizes(grader: CrossEncoder, answers: Answers) -> list[int]:
    """What each answer takes of the token budget. Its examples share a pass, to be compared in it."""
    lengths = [[grader.tokens(example.input) for example in examples] for examples in answers]
    # A short answer with many examples is padded to the length of a long one with few.
    most_examples = max(map(len, answers), default=0)
    return [max(group) * most_examples if grader.network.pads else sum(group) for group in lengths]
