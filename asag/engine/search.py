"""The Ray Tune search over seeds and other settings, decided on dev data alone."""

import json
import logging
import math
import os
from typing import Any
from unittest.mock import patch

import pyarrow as pa
from ray import tune
from ray.tune.integration.ray_train import CHECKPOINT_PATH_KEY
from ray.tune.search import BasicVariantGenerator

from asag.engine.averaging import average_seeds
from asag.engine.manifest import ModelRecord
from asag.engine.model_store import MODEL, local_model, store_model
from asag.engine.placement import place
from asag.engine.progress import Progress
from asag.engine.run_folder import RunFolder
from asag.engine.trial import SEARCH, TrialPlan, merit, run_trial
from asag.grader import checkpoint
from asag.grader.roles import remember_roles
from asag.grader.search_space import Range, is_whole_number, search_space
from asag.grader.training import Epoch
from asag.recipe import Recipe
from asag.tables import TRIALS


class _EpochLog(tune.Callback):
    def __init__(self, searched: list[str], progress: Progress) -> None:
        self.searched = searched
        self.progress = progress
        self.epochs: list[dict[str, Any]] = []
        self.failed: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        # Tune pickles its callbacks for Tuner.restore, which asag does not use, and a terminal cannot be pickled.
        return {}

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
        self.failed.add(trial.trial_id)

    def on_trial_result(self, iteration: int, trials: list[Any], trial: Any, result: dict[str, Any], **_: Any) -> None:
        values = {name: trial.config[name] for name in self.searched}
        identity = {"trial": trial.trial_id, "seed": trial.config["seed"], "settings": json.dumps(values)}
        figures = {name: result[name] for name in Epoch._fields}
        self.epochs.append(identity | figures | {"checkpoint": result.get(CHECKPOINT_PATH_KEY), "values": trial.config})
        described = "".join(f"{name} {value}, " for name, value in values.items())
        self.progress.say(f"  {described}epoch {result['epoch']}: dev macro-F1 {100 * result['dev_macro_f1']:.1f}")
        self.progress.advance("train")


def search(run: RunFolder, recipe: Recipe, progress: Progress, on_cluster: bool) -> ModelRecord:
    """Leaves the best model and the table of trials in the run folder."""
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    train = recipe.train
    space = search_space(train, recipe.grader_values)
    samples = train.samples if any(isinstance(given, Range) for given in space.values()) else 1
    trials = samples * math.prod(len(given) for given in space.values() if isinstance(given, list))
    placement = place(recipe.cluster, trials * train.workers, together=train.workers, whole_gpus=True)
    plan = TrialPlan(run, placement, train.workers, train.eligible_epochs, on_cluster)
    log = _EpochLog([name for name, given in space.items() if isinstance(given, list | Range)], progress)
    progress.start("train", trials * space["epochs"], "epochs")

    # The trial's own function only waits for its Train workers, so it holds no CPU that they need.
    no_cpu = tune.PlacementGroupFactory([{"CPU": 0, "memory": 2**20}])
    tuner = tune.Tuner(
        tune.with_resources(tune.with_parameters(run_trial, plan=plan), no_cpu),
        param_space={name: _domain(name, given) for name, given in space.items()},
        tune_config=tune.TuneConfig(
            num_samples=samples,
            search_alg=BasicVariantGenerator(max_concurrent=placement.slots // train.workers, random_state=0),
        ),
        run_config=tune.RunConfig(
            name="tune", storage_path=run.path(SEARCH), storage_filesystem=run.filesystem, callbacks=[log], verbose=0
        ),
    )
    # Left to itself, Tune answers Ctrl-C by returning as if the search had finished.
    with patch.dict(os.environ, TUNE_DISABLE_SIGINT_HANDLER="1"):
        errors = tuner.fit().errors
    for error in errors:
        progress.say(f"A trial failed: {str(error).strip().splitlines()[-1]}")
    saved = [epoch for epoch in log.epochs if epoch["checkpoint"] and epoch["trial"] not in log.failed]
    if not saved:
        raise RuntimeError("Every trial failed.") from next(iter(errors), None)
    # Ties go to the lower seed, not to the trial that happened to finish first.
    best = max(saved, key=lambda epoch: (merit(epoch), -epoch["seed"]))
    progress.say(f"The best trial has seed {best['seed']}, at epoch {best['epoch']}.")
    if train.average_seeds and (average := average_seeds(plan, best, saved)):
        log.epochs.append(average)
        progress.say(f"  the average of the seeds' weights: dev macro-F1 {100 * average['dev_macro_f1']:.1f}")
        # The best trial's F1 is flattered by having been picked as the highest, so the loss decides.
        if average["dev_loss"] < best["dev_loss"]:
            best = average
            progress.say("The average has the lower dev loss, and is kept.")
    table = pa.Table.from_pylist([epoch | {"chosen": epoch is best} for epoch in log.epochs], TRIALS)
    run.write_table("trials/part-00000.parquet", table.sort_by([("trial", "ascending"), ("epoch", "ascending")]))
    with local_model(run, best["checkpoint"].removeprefix(f"{run.root}/")) as folder:
        remember_roles(folder, run.dataset("answers").to_table(), run.dataset("roles").to_table())
        store_model(folder, run, MODEL)
        reading = checkpoint.stored_settings(checkpoint.load_config(folder, recipe.trust_remote_code))
        return ModelRecord(
            source=recipe.model,
            fingerprint=checkpoint.fingerprint(folder),
            trained=True,
            reading=reading,
            failed_trials=len(errors),
        )


def _domain(name: str, given: Any) -> Any:
    if isinstance(given, list):
        return tune.grid_search(given)
    if not isinstance(given, Range):
        return given
    if is_whole_number(name):
        return (tune.lograndint if given.log else tune.randint)(int(given.min), int(given.max) + 1)
    return (tune.loguniform if given.log else tune.uniform)(given.min, given.max)
