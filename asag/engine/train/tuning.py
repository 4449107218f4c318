"""Runs trials under Ray Tune, and keeps what they report."""

import logging
import os
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import ray
from ray import tune

from asag.engine.cluster.failures import RESUMABLE, last_line
from asag.engine.train.trial import TrialPlan, run_trial, trial_name
from asag.engine.train.trial_store import SEARCH
from asag.errors import JobError
from asag.runs.models import holds_model
from asag.training.optimiser import DivergedError

Report = dict[str, Any]


class TrialLog(tune.Callback):
    """Each epoch once, with its `trial` and `values`, and only the weights that can still be chosen."""

    def __init__(self, plan: TrialPlan, on_epoch: Callable[[Report], None], keeps_every_trial: bool = False) -> None:
        self._plan = plan
        self._on_epoch = on_epoch
        self._keeps_every_trial = keeps_every_trial
        self._reports: dict[tuple[str, int], Report] = {}
        self._completed: set[str] = set()
        self._failed: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        # Tune pickles its callbacks for Tuner.restore, which asag does not use, and a terminal cannot be pickled.
        return {}

    @property
    def reports(self) -> list[Report]:
        return [self._reports[key] for key in sorted(self._reports)]

    @property
    def candidates(self) -> list[Report]:
        """The best epoch of each trial that did not fail, the best of all first."""
        saved = {it["trial"]: it for it in self.reports if it["model"] and it["trial"] not in self._failed}
        # Ties go to the lower seed, not to the trial that happened to finish first.
        ranked = sorted(saved.values(), key=lambda it: it["values"]["seed"])
        ranked.sort(key=lambda it: self._plan.course.merit(it) or (), reverse=True)
        return [report for report in ranked if holds_model(self._plan.run, report["model"])]

    def on_trial_result(self, iteration: int, trials: list[Any], trial: Any, result: Report, **_: Any) -> None:
        name = trial_name(trial.config)
        if (name, result["number"]) in self._reports:
            return
        for earlier in self.reports if result["model"] else ():
            if earlier["trial"] == name and earlier["model"]:
                self._plan.run.remove(earlier["model"])
        report = self._reports[name, result["number"]] = result | {"trial": name, "values": trial.config}
        self._on_epoch(report)

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
        self._failed.add(trial_name(trial.config))

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
        self._completed.add(trial_name(trial.config))
        if not self._keeps_every_trial:
            for beaten in [report for report in self.candidates if report["trial"] in self._completed][1:]:
                self._plan.run.remove(beaten["model"])


def run_trials(plan: TrialPlan, space: dict[str, Any], config: tune.TuneConfig, log: TrialLog) -> list[str]:
    """Returns why each trial that diverged did so. Any other failure ends the job, lest chance choose the grader."""
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    # The trial's own function only waits for its Train workers. It holds no CPU that they need, and it stays on the
    # driver's node, which is not taken away as a spot instance is.
    beside_driver = tune.PlacementGroupFactory([{"CPU": 0, _driver_node(): 0.001}])
    tuner = tune.Tuner(
        tune.with_resources(tune.with_parameters(run_trial, plan=plan), beside_driver),
        param_space=space,
        tune_config=config,
        run_config=tune.RunConfig(
            storage_path=plan.run.path(SEARCH), storage_filesystem=plan.run.filesystem, callbacks=[log], verbose=0
        ),
    )
    # Left to itself, Tune answers Ctrl-C by returning as if the search had finished.
    with patch.dict(os.environ, TUNE_DISABLE_SIGINT_HANDLER="1"):
        errors = tuner.fit().errors
    for error in errors:
        if not isinstance(error, DivergedError):
            raise JobError(f"Training stopped: {last_line(error)} {RESUMABLE}") from error
    return [last_line(error).partition("DivergedError: ")[2] for error in errors]


def _driver_node() -> str:
    node_id = ray.get_runtime_context().get_node_id()
    (node,) = [node for node in ray.nodes() if node["NodeID"] == node_id]
    return f"node:{node['NodeManagerAddress']}"
