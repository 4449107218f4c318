"""The search over seeds and other settings, decided on dev data alone."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import torch

from asag.engine.cluster.placement import Placement, place
from asag.engine.train.averaging import average_seeds
from asag.engine.train.out_of_fold import grade_out_of_fold
from asag.engine.train.steps import StepBar
from asag.engine.train.strategy import tune_search
from asag.engine.train.tracking import trackers
from asag.engine.train.trial import TrialPlan
from asag.engine.train.trial_store import stored_trials
from asag.engine.train.tuning import Report, TrialLog, run_trials
from asag.engine.train.worker import open_grader
from asag.errors import JobError
from asag.progress import Progress
from asag.recipe import Recipe
from asag.runs.answers import answers_in_role
from asag.runs.folder import RunFolder
from asag.scale import Scale
from asag.tables import DEV, TRAIN, TRIALS
from asag.training.fine_tuning import FineTuning
from asag.training.optimiser import OnStep
from asag.training.points import choose_points
from asag.training.ranking import Quality, deciding_criterion, epoch_quality
from asag.training.settings import FOLD, search_space, searched_names, split_trial


class SearchOutcome(NamedTuple):
    """`model` is where in the run folder the best one lies. Run folders hold this as a JSON list, in this order."""

    model: str
    failed_trials: int


@dataclass(frozen=True)
class _FineTuningTrial:
    base: str
    eligible_epochs: list[int]
    scale: Scale
    folds: dict[str, int]

    def start(self, run: RunFolder, values: dict[str, Any], placement: Placement, on_step: OnStep | None) -> FineTuning:
        grader_settings, settings = split_trial(values)
        # A new classification head is drawn as the model loads.
        torch.manual_seed(settings.seed)
        grader = open_grader(run, self.base, grader_settings, placement, self.scale)
        held_out = {answer_id for answer_id, fold in self.folds.items() if fold == values.get(FOLD)}
        train, dev = (
            [row for row in answers_in_role(run, role).to_pylist() if row["answer_id"] not in held_out]
            for role in (TRAIN, DEV)
        )
        return FineTuning(grader, train, dev, settings, on_step)

    def quality(self, figures: Report) -> Quality | None:
        return epoch_quality(figures, self.scale.scored) if figures["epoch"] in self.eligible_epochs else None

    def is_last(self, figures: Report) -> bool:
        return bool(figures["epoch"] == self.eligible_epochs[-1])


def search(
    run: RunFolder, base: str, recipe: Recipe, scale: Scale, folds: dict[str, int], progress: Progress, on_cluster: bool
) -> SearchOutcome:
    """Takes up the trials that the run folder holds, and writes the table of trials.

    With `folds`, every trial also runs once without each fold, in the same job.
    """
    train = recipe.train
    space = search_space(train, recipe.grader_values)
    searched = searched_names(space)
    stored = [record.values for record in stored_trials(run) if record.values and FOLD not in record.values]
    points = choose_points(space, train, stored)
    points += [point | {FOLD: fold} for fold in sorted(set(folds.values())) for point in points]
    placement = place(recipe.cluster, len(points) * train.workers, together=train.workers, whole_gpus=True)
    plan = TrialPlan(
        run, _FineTuningTrial(base, train.eligible_epochs, scale, folds), placement, train.workers, on_cluster
    )

    def show(epoch: Report) -> None:
        described = "".join(
            f"{name} {epoch['values'][name]}, " for name in (FOLD, *searched) if name in epoch["values"]
        )
        progress.say(f"  {described}epoch {epoch['epoch']}: {_dev_figure(epoch, scale)}")

    log = TrialLog(plan, show, keeps_every_trial=train.average_seeds or bool(folds))
    criterion, at_once = deciding_criterion(scale.scored), placement.slots // train.workers
    tune_space, config = tune_search(space, train, points, len(stored), criterion, at_once)
    failures = run_trials(plan, tune_space, config, log, StepBar(progress, "train", len(points)), trackers(run, recipe))
    for failure in failures:
        progress.say(f"A trial failed: {failure}")
    if folds:
        run.write_table("out_of_fold/part-00000.parquet", grade_out_of_fold(plan, log.candidates, folds))
    candidates, epochs = ([it for it in each if FOLD not in it["values"]] for each in (log.candidates, log.reports))
    if not candidates:
        cause = failures[0] if failures else f"train.time_budget ({train.time_budget} s) ran out first"
        raise JobError(f"No trial gave a grader: {cause}")

    best = candidates[0]
    progress.say(f"The best trial has seed {best['values']['seed']}, at epoch {best['epoch']}.")
    for epoch in epochs:
        values = epoch["values"]
        epoch |= {"seed": values["seed"], "settings": json.dumps({name: values[name] for name in searched})}
    if train.average_seeds and (average := average_seeds(plan, candidates)):
        epochs.append(average)
        progress.say(f"  the average of the seeds' weights: {_dev_figure(average, scale)}")
        # The best trial's F1 is flattered by having been picked as the highest, so the loss decides.
        if average["dev_loss"] < best["dev_loss"]:
            best = average
            progress.say("The average has the lower dev loss, and is kept.")
    table = pa.Table.from_pylist([epoch | {"chosen": epoch is best} for epoch in epochs], TRIALS)
    run.write_table("trials/part-00000.parquet", table)
    return SearchOutcome(best["model"], len(failures))


def _dev_figure(epoch: Report, scale: Scale) -> str:
    return (
        f"dev RMSE {epoch['dev_loss'] ** 0.5:.3f}"
        if scale.scored
        else f"dev macro-F1 {100 * epoch['dev_macro_f1']:.1f}"
    )
