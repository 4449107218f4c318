from types import SimpleNamespace

import pytest
import ray.train

from asag.engine.train import trial
from asag.engine.train.trial_store import TrialStore
from asag.errors import DivergedError
from asag.grader import Grader
from asag.grader.settings import GraderSettings
from asag.recipe import Recipe
from asag.runs.folder import RunFolder
from asag.text import TextSettings
from asag.training.hardening.rounds import Hardening
from asag.training.hardening.settings import HardenSettings
from asag.training.settings import search_space


def test_a_trial_has_the_name_under_which_version_0_1_stored_it():
    recipe = Recipe().with_values({"train.robust": False})
    assert trial.trial_name(search_space(recipe.train, recipe.grader_values) | {"seed": 1}) == "4a0ea1b1"


def test_a_grader_whose_output_is_nan_is_a_diverged_trial(tiny_model, course, tmp_path, monkeypatch):
    def start(run, values, placement, on_step):
        grader = Grader.open(tiny_model(), GraderSettings())
        grader.network.model.classifier.out_proj.bias.data.fill_(float("nan"))
        return Hardening(grader, course[:8], course[8:12], HardenSettings(attacks=["repeats"]), TextSettings())

    monkeypatch.setattr(ray.train, "get_context", lambda: SimpleNamespace(get_world_rank=lambda: 0))
    plan = trial.TrialPlan(RunFolder(tmp_path), SimpleNamespace(start=start), None, workers=1, on_cluster=False)
    trial._train_on_worker({"values": {"seed": 1}, "plan": plan, "steps": None})
    assert TrialStore(plan.run, trial.trial_name({"seed": 1})).read().finished
    with pytest.raises(DivergedError, match="NaN"):
        trial.run_trial({trial.VALUES: {"seed": 1}}, plan, steps=None)
