"""A recipe's search in Tune's terms: which points to try, and when to stop a trial."""

import math
from collections.abc import Sequence
from typing import Any

from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import BasicVariantGenerator, ConcurrencyLimiter

from asag.training.settings import Range, TrainSettings, is_whole_number, searched_names

# Optuna's default of ten random trials would be all of a usual search.
_RANDOM_STARTS = 4


def count_trials(space: dict[str, Any], train: TrainSettings) -> int:
    return _samples(space, train) * math.prod(len(given) for given in space.values() if _is_grid(given, train))


def tune_space(space: dict[str, Any], train: TrainSettings) -> dict[str, Any]:
    return {name: tune.grid_search(it) if _is_grid(it, train) else _domain(name, it) for name, it in space.items()}


def tune_config(
    space: dict[str, Any], train: TrainSettings, by_loss: bool, at_once: int, stored: Sequence[dict[str, Any]] = ()
) -> tune.TuneConfig:
    """A job that takes up a search must propose the `stored` trials again.

    A seed is enough for that, except with Optuna, whose proposals depend on the order in which trials ended.
    """
    metric: dict[str, Any] = (
        {"metric": "dev_loss", "mode": "min"} if by_loss else {"metric": "dev_macro_f1", "mode": "max"}
    )
    searcher: Any = BasicVariantGenerator(max_concurrent=at_once, random_state=0)
    if train.search == "optuna" and searched_names(space):
        import optuna
        from ray.tune.search.optuna import OptunaSearch

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=len(stored), n_startup_trials=_RANDOM_STARTS, constant_liar=True)
        first = [{name: values[name] for name in searched_names(space)} for values in stored]
        searcher = ConcurrencyLimiter(OptunaSearch(sampler=sampler, points_to_evaluate=first, **metric), at_once)
    # A trial ends itself at its last epoch, so `max_t` lies beyond it.
    asha = ASHAScheduler("epoch", max_t=space["epochs"] + 1, grace_period=1, reduction_factor=2, **metric)
    return tune.TuneConfig(
        num_samples=_samples(space, train),
        search_alg=searcher,
        scheduler=asha if train.early_stopping else None,
        time_budget_s=train.time_budget,
    )


def _samples(space: dict[str, Any], train: TrainSettings) -> int:
    return train.samples if _varies(space, Range if train.search == "grid" else list | Range) else 1


def _varies(space: dict[str, Any], kind: Any) -> bool:
    return any(isinstance(given, kind) for given in space.values())


def _is_grid(given: Any, train: TrainSettings) -> bool:
    return isinstance(given, list) and train.search == "grid"


def _domain(name: str, given: Any) -> Any:
    if isinstance(given, list):
        return tune.choice(given)
    if not isinstance(given, Range):
        return given
    if is_whole_number(name):
        return (tune.lograndint if given.log else tune.randint)(int(given.min), int(given.max) + 1)
    return (tune.loguniform if given.log else tune.uniform)(given.min, given.max)
