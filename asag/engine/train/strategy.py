"""A recipe's search in Tune's terms: how its points are proposed, and when a trial is stopped."""

from typing import Any

import optuna
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import BasicVariantGenerator, ConcurrencyLimiter, Searcher

from asag.engine.train.trial import VALUES
from asag.training.points import Point
from asag.training.ranking import Criterion
from asag.training.settings import Range, TrainSettings, is_whole_number, searched_names

# Optuna's default of ten random trials would be all of a usual search.
_RANDOM_STARTS = 4


def tune_search(
    space: dict[str, Any], train: TrainSettings, points: list[Point], stored: int, criterion: Criterion, at_once: int
) -> tuple[dict[str, Any], tune.TuneConfig]:
    """Tune's space and its config, for as many trials as there are `points`, of which `stored` have been begun."""
    scheduler = _Asha(space["epochs"], criterion) if train.early_stopping else None
    config = tune.TuneConfig(scheduler=scheduler, time_budget_s=train.time_budget)
    if train.search == "optuna" and len(points) > 1:
        config.search_alg = ConcurrencyLimiter(_Optuna(space, points, stored, criterion), at_once)
        config.num_samples = len(points)
        return {}, config
    config.search_alg = BasicVariantGenerator(max_concurrent=at_once)
    return {VALUES: tune.grid_search([space | point for point in points])}, config


class _Asha(ASHAScheduler):
    """Goes by the criterion's quality, which counts accepted cheats too."""

    def __init__(self, epochs: int, criterion: Criterion) -> None:
        # A trial ends itself at its last epoch, so `max_t` lies beyond it.
        super().__init__("epoch", criterion.metric, "max", max_t=epochs + 1, grace_period=1, reduction_factor=2)
        self._criterion = criterion

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        return super().on_trial_result(tune_controller, trial, self._judged(result))

    def on_trial_complete(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> None:
        super().on_trial_complete(tune_controller, trial, self._judged(result))

    def _judged(self, result: dict[str, Any]) -> dict[str, Any]:
        metric = self._criterion.metric
        return result | {metric: self._criterion.quality(result)} if metric in result else result


class _Optuna(Searcher):
    """Proposes the stored points first, and the next unused one of `points` whenever Optuna repeats itself."""

    def __init__(self, space: dict[str, Any], points: list[Point], stored: int, criterion: Criterion) -> None:
        super().__init__(criterion.metric, criterion.mode)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=stored, n_startup_trials=_RANDOM_STARTS, constant_liar=True)
        self._study = optuna.create_study(sampler=sampler, direction="maximize")
        self._space, self._points, self._criterion = space, points, criterion
        self._distributions = {name: _distribution(name, space[name]) for name in searched_names(space)}
        self._trials: dict[str, optuna.Trial] = {}
        for point in points[:stored]:
            self._study.enqueue_trial(point)

    def suggest(self, trial_id: str) -> dict[str, Any]:
        tried = [trial.params for trial in self._trials.values()]
        trial = self._study.ask(self._distributions)
        if trial.params in tried:
            self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
            self._study.enqueue_trial(next(point for point in self._points if point not in tried))
            trial = self._study.ask(self._distributions)
        self._trials[trial_id] = trial
        return {VALUES: self._space | trial.params}

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        if error or not result or self._criterion.metric not in result:
            self._study.tell(self._trials[trial_id], state=optuna.trial.TrialState.FAIL, skip_if_finished=True)
        else:
            self._study.tell(self._trials[trial_id], self._criterion.quality(result), skip_if_finished=True)


def _distribution(name: str, given: list[Any] | Range) -> optuna.distributions.BaseDistribution:
    if isinstance(given, list):
        return optuna.distributions.CategoricalDistribution(given)
    if is_whole_number(name):
        return optuna.distributions.IntDistribution(int(given.min), int(given.max), log=given.log)
    return optuna.distributions.FloatDistribution(given.min, given.max, log=given.log)
