"""Further robust training, with the items of the user's attacks that the grader gets most wrong among the drills."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from operator import ne
from statistics import fmean
from typing import Any, NamedTuple

import pyarrow as pa
import torch

from asag.attacks.catalog import families_of
from asag.attacks.definition import Search
from asag.attacks.triggers import search_trigger
from asag.draws import random_for
from asag.grader.cross_encoder.model import CrossEncoder
from asag.tables import INCORRECT, Row
from asag.text import TextSettings
from asag.training.distributed import shared_among_workers
from asag.training.drills import Drills, Earns
from asag.training.fine_tuning import FineTuning, dev_figures, written
from asag.training.loss import Example, example_losses, training_examples
from asag.training.optimiser import OnStep
from asag.training.own_drills import OwnDrills, training_attacks
from asag.training.robust import drill_example
from asag.training.settings import HardenSettings

# Each round's search is small: it needs many words that work, not the very best trigger.
_TRIGGER_SEARCH = {"words": 3, "answers": 12, "budget": 80}
_DEV_ANSWERS_ATTACKED = 300


class Round(NamedTuple):
    """Round 0 is the grader as it was given."""

    round: int
    mined_fooled: float | None
    train_loss: float | None
    dev_macro_f1: float
    dev_fooled: float | None
    dev_flipped: float | None
    seconds: float = 0.0


class Hardening(FineTuning):
    """A round is an epoch on the next answers in line, so that none is used twice before all have been used."""

    def __init__(
        self,
        grader: CrossEncoder,
        train: pa.Table,
        dev: pa.Table,
        settings: HardenSettings,
        text: TextSettings,
        on_step: OnStep | None = None,
    ) -> None:
        attacks = training_attacks(settings.attacks, text.language)
        rows, self._dev = (written(grader, table.to_pylist()) for table in (train, dev))
        self.grader, self._harden, self._rows = grader, settings, random_for(settings.seed).sample(rows, len(rows))
        self._own, self._own_on_dev = (OwnDrills(attacks, answers, text) for answers in (train, dev))
        self._searches = any(isinstance(attack, Search) for attack in attacks.values())
        self._fooled: list[bool] = []
        # Before the grader begins to mend typos.
        self._as_given = [self._figures(0, None)]
        super().__init__(grader, self._rows[: settings.answers], self._dev, settings.training, on_step, text)
        grader.hardened_against = sorted(set(grader.hardened_against).union(*map(families_of, attacks)))

    def __iter__(self) -> Iterator[Round]:
        yield from self._as_given
        yield from super().__iter__()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"trigger_words": self._own.trigger_words}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._own.trigger_words, self._as_given = state["trigger_words"], []

    def _material(self, epoch: int) -> tuple[list[list[Example]], Drills]:
        if self._searches:
            wrong = [row for row in self._rows if row["label"] == INCORRECT]
            draws = random_for("trigger", self._harden.seed, epoch)
            self._own.trigger_words += search_trigger(self.grader, wrong, draws=draws, **_TRIGGER_SEARCH).runners_up
        rows = list(islice(cycle(self._rows), (epoch - 1) * len(self._answers), epoch * len(self._answers)))
        mined = shared_among_workers(lambda share: self._mine(share, epoch), rows)
        self._fooled = [fooled for _, fooled in mined]
        return [examples for examples, _ in mined], self._drills_on(rows)

    def _mine(self, rows: Sequence[Row], epoch: int) -> list[tuple[list[Example], bool]]:
        """Each answer with those of its candidates that would cost most, and whether any was graded wrongly."""
        grader, settings, groups = self.grader, self._harden, training_examples(self.grader, rows)
        for row, group in zip(rows, groups, strict=True):
            draws = random_for("mine", settings.seed, epoch, row["answer_id"])
            for made, earns in islice(self._own.made(row, draws, harmless=False), settings.candidates):
                group.append(self._example(made, earns, group[0]))
        log_odds = torch.tensor(grader.log_odds([example.input for group in groups for example in group]))
        mined = []
        for row, group, outputs in zip(rows, groups, log_odds.split(list(map(len, groups))), strict=True):
            worst = example_losses(group, outputs, outputs[0].expand(len(group)))[1:].argsort(stable=True).flip(0)
            fooled = (outputs[1:] > 0).tolist() != [item.target > 0 for item in group[1:]]
            harmless = islice(self._own.made(row, random_for(settings.seed, epoch, row["answer_id"]), True), 1)
            kept = [
                *(group[1 + it] for it in worst[: settings.keep]),
                *(self._example(*it, group[0]) for it in harmless),
            ]
            mined.append(([group[0], *kept], fooled))
        return mined

    def _example(self, made: Row, earns: Earns, answer: Example) -> Example:
        """A padded right answer is only held to its own output. Trained toward its grade, it would make padding pay."""
        [prepared] = self.grader.encoder.prepare([made])
        example = drill_example(prepared.input, earns, answer, self.grader.scale, self._harden.consistency)
        return example._replace(weight=float(earns != "the same"))

    def _figures(self, epoch: int, loss: float | None) -> Round:
        cheats, changed, originals = [], [], []
        for row in random_for("examine").sample(self._dev, min(len(self._dev), _DEV_ANSWERS_ATTACKED)):
            draws = random_for("examine", row["answer_id"])
            cheats += [it for it, earns in islice(self._own_on_dev.made(row, draws, False), 1) if earns != "the same"]
            for made, _ in islice(self._own_on_dev.made(row, draws, True), 1):
                changed.append(made)
                originals.append(row)
        accepted, after, before = (
            [score.passes for score in shared_among_workers(self.grader.score, rows)]
            for rows in (cheats, changed, originals)
        )
        moved, (_, macro_f1) = list(map(ne, after, before)), dev_figures(self.grader, self._dev)
        return Round(epoch, _share(self._fooled), loss, macro_f1, _share(accepted), _share(moved))


def _share(holds: Sequence[bool]) -> float | None:
    return fmean(holds) if holds else None
