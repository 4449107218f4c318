from types import SimpleNamespace

import pytest
import torch

from asag.engine.train import rendezvous
from asag.engine.train.steps import StepBar, StepsLeft
from asag.engine.train.strategy import tune_search
from asag.progress import Progress
from asag.training.points import choose_points
from asag.training.ranking import deciding_criterion
from asag.training.settings import TrainSettings, search_space

RATES = {"min": 1e-5, "max": 1e-3, "log": True}


def trials_of(stored=(), **settings):
    """The values of each trial that Tune would run, where a larger batch does better."""
    train = TrainSettings(**settings)
    space = search_space(train, {})
    points = choose_points(space, train, [space | values for values in stored])
    given, config = tune_search(space, train, points, len(stored), deciding_criterion(scored=False), at_once=4)
    if given:
        return given["values"]["grid_search"]
    trials = []
    for number in range(config.num_samples):
        trials.append(config.search_alg.suggest(str(number))["values"])
        config.search_alg.on_trial_complete(str(number), {"dev_macro_f1": trials[-1]["batch_size"] / 100})
    assert len(trials) == len(points)
    return trials


@pytest.mark.parametrize("search", ["grid", "random", "optuna"])
def test_a_space_with_fewer_points_than_samples_runs_each_once(search):
    assert sorted(trial["seed"] for trial in trials_of(search=search)) == [1, 2]
    assert len(trials_of(search=search, seed=1)) == 1
    trials = trials_of(search=search, batch_size={"min": 2, "max": 6, "log": True}, samples=20)
    assert sorted((it["seed"], it["batch_size"]) for it in trials) == [(s, b) for s in (1, 2) for b in range(2, 7)]


@pytest.mark.parametrize(("search", "count"), [("grid", 16), ("random", 8), ("optuna", 8)])
def test_a_larger_space_gives_as_many_different_points_as_were_asked_for(search, count):
    trials = trials_of(search=search, batch_size={"min": 1, "max": 9}, samples=8)
    assert len({(it["seed"], it["batch_size"]) for it in trials}) == len(trials) == count


@pytest.mark.parametrize(("search", "count"), [("grid", 8), ("random", 4), ("optuna", 4)])
def test_a_resumed_search_takes_up_its_stored_trials_first(search, count):
    stored = [{"seed": 1, "learning_rate": 3e-4}, {"seed": 2, "learning_rate": 2e-5}]
    rates = [trial["learning_rate"] for trial in trials_of(stored, search=search, learning_rate=RATES)]
    assert rates[:2] == [3e-4, 2e-5]
    assert len(set(rates)) == len(rates) == count


@pytest.mark.parametrize("search", ["grid", "random"])
def test_a_resumed_search_runs_the_trials_of_an_unbroken_one(search):
    unbroken = trials_of(search=search, learning_rate=RATES)
    resumed = trials_of(unbroken[1:3], search=search, learning_rate=RATES)
    assert sorted(map(str, resumed)) == sorted(map(str, unbroken))


def test_steps_are_counted_once_and_a_stopped_trial_leaves_the_total(capsys, monkeypatch):
    monkeypatch.setattr("asag.progress._SECONDS_BETWEEN_LINES", 0)
    bar = StepBar(Progress(), "train", trials=2)
    bar.show([StepsLeft("a", 10), StepsLeft("a", 6)])
    # A new worker repeats the epoch.
    bar.show([StepsLeft("a", 10), StepsLeft("a", 5)])
    bar.end("a")
    bar.show([StepsLeft("b", 10)])
    bar.show([StepsLeft("b", 0)])
    counts = [line.split(",")[0].removeprefix("train: ") for line in capsys.readouterr().err.splitlines()]
    assert counts == ["starting", "4 of 20 steps", "5 of 20 steps", "5 of 15 steps", "15 of 15 steps"]


@pytest.mark.parametrize(("gpus", "usable", "backend"), [(1, True, "nccl"), (1, False, "gloo"), (0, True, "gloo")])
def test_nccl_is_only_for_workers_whose_torch_can_use_their_gpus(monkeypatch, gpus, usable, backend):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: usable)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: True)
    workers = SimpleNamespace(get_resources_per_worker=lambda: {"GPU": gpus}, execute=lambda ask: [True, ask()])
    assert rendezvous.group_backend(workers) == backend


@pytest.mark.parametrize("scored", [False, True])
def test_early_stopping_ends_the_trial_that_accepts_cheats(scored):
    train = TrainSettings(early_stopping=True)
    space = search_space(train, {})
    _, config = tune_search(space, train, choose_points(space, train, []), 0, deciding_criterion(scored), at_once=1)
    verdicts = []
    for name, f1, loss, fooled in [("first", 0.8, 0.05, 0.1), ("cheated", 0.81, 0.049, 0.9), ("best", 0.8, 0.05, 0)]:
        trial = SimpleNamespace(trial_id=name)
        config.scheduler.on_trial_add(None, trial)
        epoch = {"epoch": 1, "dev_macro_f1": f1, "dev_loss": loss, "dev_fooled": fooled}
        verdicts.append(config.scheduler.on_trial_result(None, trial, epoch))
    assert verdicts == ["CONTINUE", "STOP", "CONTINUE"]
