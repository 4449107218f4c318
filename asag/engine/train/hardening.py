"""Hardening as a trial of its own, whose epochs are the rounds."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from ray import tune

from asag.engine.cluster.placement import Placement, place
from asag.engine.train.steps import StepBar
from asag.engine.train.tracking import trackers
from asag.engine.train.trial import VALUES, TrialPlan
from asag.engine.train.tuning import Report, TrialLog, run_trials
from asag.engine.train.worker import open_grader
from asag.errors import JobError
from asag.metrics.formats import percent
from asag.progress import Progress
from asag.recipe import Recipe
from asag.runs.answers import answers_in_role
from asag.runs.folder import RunFolder
from asag.tables import DEV, ROUNDS, TRAIN
from asag.training.hardening import Hardening
from asag.training.optimiser import OnStep
from asag.training.ranking import Quality, round_quality


@dataclass(frozen=True)
class _HardeningTrial:
    base: str
    recipe: Recipe

    def start(self, run: RunFolder, values: dict[str, Any], placement: Placement, on_step: OnStep | None) -> Hardening:
        grader = open_grader(run, self.base, self.recipe.grader, placement)
        train, dev = (answers_in_role(run, role) for role in (TRAIN, DEV))
        return Hardening(grader, train, dev, self.recipe.harden, self.recipe.text, on_step)

    def quality(self, figures: Report) -> Quality | None:
        return round_quality(figures) if figures["round"] else None

    def is_last(self, figures: Report) -> bool:
        return bool(figures["round"] == self.recipe.harden.rounds)


def harden(run: RunFolder, base: str, recipe: Recipe, progress: Progress, on_cluster: bool) -> str:
    """Writes the table of rounds, and returns where in the run folder the best model lies."""
    workers = recipe.train.workers
    placement = place(recipe.cluster, workers, together=workers, whole_gpus=True)
    plan = TrialPlan(run, _HardeningTrial(base, recipe), placement, workers, on_cluster)

    def show(figures: Report) -> None:
        progress.say(
            f"  round {figures['round']}: dev macro-F1 {percent(figures['dev_macro_f1'])}, "
            f"cheats accepted {percent(figures['dev_fooled'])}%, "
            f"moved by harmless changes {percent(figures['dev_flipped'])}%"
        )

    log = TrialLog(plan, show)
    space = {VALUES: {"seed": recipe.harden.seed, "hardens": base}}
    if failures := run_trials(
        plan, space, tune.TuneConfig(), log, StepBar(progress, "harden", trials=1), trackers(run, recipe)
    ):
        raise JobError(f"Hardening failed: {failures[0]}")
    (best,) = log.candidates
    progress.say(f"Round {best['round']} is kept.")
    rounds = [figures | {"chosen": figures is best} for figures in log.reports]
    run.write_table("rounds/part-00000.parquet", pa.Table.from_pylist(rounds, ROUNDS))
    return str(best["model"])
