"""Runs trials under Ray Tune, and keeps what they report."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray import tune
from ray.util.queue import Queue

from asag.engine.cluster.failures import RESUMABLE
from asag.engine.cluster.placement import live_nodes
from asag.engine.health import watched
from asag.engine.train.steps import StepBar
from asag.engine.train.storage import filesystem_for_ray
from asag.engine.train.trial import VALUES, TrialPlan, run_trial, trial_name
from asag.engine.train.trial_store import SEARCH
from asag.environment import environment
from asag.errors import JobError, last_line
from asag.runs.models import holds_model
from asag.training.optimiser import DivergedError

Report = dict[str, Any]

_SECONDS_BETWEEN_LOOKS = 0.5


class _Callback(tune.Callback):
    def __getstate__(self) -> dict[str, Any]:
        # Tune pickles its callbacks for Tuner.restore, which asag does not use, and a terminal cannot be pickled.
        return {}


class TrialLog(_Callback):
    """Each epoch once, with its `trial` and `values`, and only the weights that can still be chosen."""

    def __init__(self, plan: TrialPlan, on_epoch: Callable[[Report], None], keeps_every_trial: bool = False) -> None:
        self._plan = plan
        self._on_epoch = on_epoch
        self._keeps_every_trial = keeps_every_trial
        self._reports: dict[tuple[str, int], Report] = {}
        self._completed: set[str] = set()
        self._failed: set[str] = set()

    @property
    def reports(self) -> list[Report]:
        return [self._reports[key] for key in sorted(self._reports)]

    @property
    def candidates(self) -> list[Report]:
        """The best epoch of each trial that did not fail, the best of all first."""
        saved = {it["trial"]: it for it in self.reports if it["model"] and it["trial"] not in self._failed}
        # Ties go to the lower seed, not to the trial that happened to finish first.
        ranked = sorted(saved.values(), key=lambda it: it["values"]["seed"])
        ranked.sort(key=lambda it: self._plan.kind.quality(it) or (), reverse=True)
        return [report for report in ranked if holds_model(self._plan.run, report["model"])]

    def on_trial_result(self, iteration: int, trials: list[Any], trial: Any, result: Report, **_: Any) -> None:
        name = trial_name(trial.config[VALUES])
        if (name, result["number"]) in self._reports:
            return
        for earlier in self.reports if result["model"] else ():
            if earlier["trial"] == name and earlier["model"]:
                self._plan.run.remove(earlier["model"])
        report = self._reports[name, result["number"]] = result | {"trial": name, "values": trial.config[VALUES]}
        self._on_epoch(report)

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
        self._failed.add(trial_name(trial.config[VALUES]))

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
        self._completed.add(trial_name(trial.config[VALUES]))
        if not self._keeps_every_trial:
            for beaten in [report for report in self.candidates if report["trial"] in self._completed][1:]:
                self._plan.run.remove(beaten["model"])


class _StepWatch(_Callback):
    def __init__(self, queue: Queue, bar: StepBar) -> None:
        self._queue, self._bar, self._looked_at = queue, bar, 0.0

    def on_step_end(self, iteration: int, trials: list[Any], **_: Any) -> None:
        if time.monotonic() - self._looked_at >= _SECONDS_BETWEEN_LOOKS:
            self._look()

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
        self._look()
        self._bar.end(trial_name(trial.config[VALUES]))
        self._bar.show([])

    on_trial_error = on_trial_complete

    def _look(self) -> None:
        self._looked_at = time.monotonic()
        self._bar.show(self._queue.get_nowait_batch(self._queue.size()))


def run_trials(
    plan: TrialPlan,
    space: dict[str, Any],
    config: tune.TuneConfig,
    log: TrialLog,
    bar: StepBar,
    trackers: list[tune.Callback],
) -> list[str]:
    """Returns why each trial that diverged did so. Any other failure ends the job, lest chance choose the grader."""
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    # The trial's own function only waits for its Train workers. It holds no CPU that they need, and it stays on the
    # driver's node, which is not taken away as a spot instance is.
    beside_driver = {_driver_node(): 0.001}
    with (
        # Ray Train asks for workers of this very size for ever, even where smaller ones would still fit.
        watched(plan.placement, plan.workers),
        _queue(beside_driver) as steps,
        # Left to itself, Tune answers Ctrl-C by returning as if the search had finished.
        environment({"TUNE_DISABLE_SIGINT_HANDLER": "1"}),
    ):
        trial = tune.with_parameters(run_trial, plan=plan, steps=steps)
        tuner = tune.Tuner(
            tune.with_resources(trial, tune.PlacementGroupFactory([{"CPU": 0, **beside_driver}])),
            param_space=space,
            tune_config=config,
            run_config=tune.RunConfig(
                storage_path=plan.run.path(SEARCH),
                storage_filesystem=filesystem_for_ray(plan.run),
                callbacks=[_StepWatch(steps, bar), log, *trackers],
                verbose=0,
            ),
        )
        errors = tuner.fit().errors
    for error in errors:
        if not isinstance(error, DivergedError):
            raise JobError(f"Training stopped: {last_line(error)} {RESUMABLE}") from error
    return [last_line(error).partition("DivergedError: ")[2] for error in errors]


@contextmanager
def _queue(resources: dict[str, float]) -> Iterator[Queue]:
    queue = Queue(actor_options={"num_cpus": 0, "resources": resources})
    try:
        yield queue
    finally:
        queue.shutdown(force=True)


def _driver_node() -> str:
    node = live_nodes()[ray.get_runtime_context().get_node_id()]
    return f"node:{node['NodeManagerAddress']}"
