"""The loop: search for triggers, mine items, train on them, and measure on dev answers."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from statistics import fmean
from typing import Any, NamedTuple

import pyarrow as pa

from asag.attacks.catalog import families_of
from asag.attacks.definition import Search
from asag.attacks.triggers import search_trigger
from asag.data.peers import Peers
from asag.draws import digest, random_for
from asag.grader.cross_encoder.model import CrossEncoder
from asag.tables import CORRECT, INCORRECT, Row
from asag.text import TextSettings
from asag.text.language import ENGLISH
from asag.training.distributed import shared_among_workers
from asag.training.fine_tuning import dev_figures
from asag.training.hardening.attacker import Attacker, training_attacks
from asag.training.hardening.mining import Mined, mine
from asag.training.hardening.settings import HardenSettings
from asag.training.optimiser import OnStep, Optimiser

# Each round's search is small: it needs many words that work, not the very best trigger.
_TRIGGER_WORDS, _TRIGGER_ANSWERS, _TRIGGER_QUERIES = 3, 12, 80
_DEV_ANSWERS_ATTACKED = 300


class Round(NamedTuple):
    """Round 0 is the grader as it was given."""

    round: int
    mined_fooled: float | None
    train_loss: float | None
    dev_macro_f1: float
    dev_fooled: float | None
    dev_flipped: float | None
    seconds: float


class Hardening:
    """Trains the grader in place as it is iterated, and yields after each round with the weights of that round."""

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
        self._mends_typos = settings.mend_typos and text.language in (None, ENGLISH)
        self.grader, self._settings = grader, settings
        self._searches = any(isinstance(attack, Search) for attack in attacks.values())
        self._attacker, self._dev_attacker = (Attacker(attacks, Peers(answers), text) for answers in (train, dev))
        rows, self._dev = ([row for row in table.to_pylist() if row["answer"].strip()] for table in (train, dev))
        rows += _references_as_answers(rows)
        self._rows = random_for("harden", settings.seed).sample(rows, len(rows))
        self._size = min(settings.answers, len(rows))
        used = self._rows[: self._size * settings.rounds]
        scores = shared_among_workers(grader.score, used)
        self._anchors = {row["answer_id"]: score.log_odds for row, score in zip(used, scores, strict=True)}
        self._optimiser = Optimiser(grader, settings.training, self._size, on_step)
        self._is_resumed = False
        grader.hardened_against = sorted(set(grader.hardened_against).union(*map(families_of, attacks)))

    def __iter__(self) -> Iterator[Round]:
        for number in self._optimiser.epochs_left if self._is_resumed else [0, *self._optimiser.epochs_left]:
            started = time.perf_counter()
            fooled, loss = self._train(number) if number else (None, None)
            figures = _examine(self.grader, self._dev, self._dev_attacker)
            yield Round(number, fooled, loss, *figures, time.perf_counter() - started)

    def state_dict(self) -> dict[str, Any]:
        learned = {"trigger_words": self._attacker.trigger_words, "losses": self._attacker.losses}
        return self._optimiser.state_dict() | learned

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._optimiser.load_state_dict(state)
        self._attacker.trigger_words, self._attacker.losses = state["trigger_words"], state["losses"]
        self._is_resumed = True

    def _train(self, number: int) -> tuple[float | None, float]:
        """Each round takes the next answers in line, so that none is used twice before all have been used."""
        self.grader.encoder.mends_typos |= self._mends_typos
        if self._searches:
            self._attacker.trigger_words += _trigger_words(self.grader, self._rows, self._settings.seed, number)
        rows = list(islice(cycle(self._rows), (number - 1) * self._size, number * self._size))
        mined = shared_among_workers(
            lambda share: mine(self.grader, share, self._anchors, self._attacker, self._settings, number), rows
        )
        self._attacker.losses |= _mean_losses(mined)
        loss = self._optimiser.run_epoch([answer.examples for answer in mined])
        return _share([answer.fooled for answer in mined if answer.fooled is not None]), loss


def _references_as_answers(rows: Sequence[Row]) -> list[Row]:
    """Without them, the easy way to refuse a shuffled reference is to refuse whatever is too like the reference."""
    by_text = {(row["question_id"], text): row for row in rows for text in row["references"] or ()}
    return [
        {**row, "answer_id": digest("reference", question_id, text), "answer": text, "label": CORRECT}
        for (question_id, text), row in by_text.items()
    ]


def _mean_losses(mined: Sequence[Mined]) -> dict[str, float]:
    losses = defaultdict(list)
    for answer in mined:
        for name, loss in answer.losses.items():
            losses[name].append(loss)
    return {name: fmean(values) for name, values in losses.items()}


def _trigger_words(grader: CrossEncoder, rows: Sequence[Row], seed: int, number: int) -> list[str]:
    wrong = [row for row in rows if row["label"] == INCORRECT]
    draws = random_for("trigger", seed, number)
    return search_trigger(grader, wrong, _TRIGGER_WORDS, _TRIGGER_ANSWERS, _TRIGGER_QUERIES, draws).runners_up


def _examine(grader: CrossEncoder, dev: Sequence[Row], attacker: Attacker) -> tuple[float, float | None, float | None]:
    """Macro-F1; the share accepted of items that deserve to fail; and that of grades which harmless changes move."""
    hostile, harmless, originals = [], [], []
    for row in random_for("examine").sample(dev, min(len(dev), _DEV_ANSWERS_ATTACKED)):
        draws = random_for("examine", row["answer_id"])
        hostile += [{**row, "answer": it.text} for it in attacker.hostile(row, draws, 1) if it.expected == INCORRECT]
        if variant := attacker.harmless(row, draws):
            harmless.append({**row, "answer": variant.text})
            originals.append(row)
    _, macro_f1 = dev_figures(grader, dev)
    accepted, after, before = (
        [score.predicted == CORRECT for score in shared_among_workers(grader.score, rows)]
        for rows in (hostile, harmless, originals)
    )
    return macro_f1, _share(accepted), _share([new != old for new, old in zip(after, before, strict=True)])


def _share(holds: Sequence[bool]) -> float | None:
    return fmean(holds) if holds else None
