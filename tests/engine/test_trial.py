from types import SimpleNamespace

import pytest
import ray.train

from asag.engine.train import trial
from asag.engine.train.trial_store import TrialStore
from asag.errors import DivergedError
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.settings import GraderSettings
from asag.runs.folder import RunFolder
from asag.text import TextSettings
from asag.training.hardening import Hardening
from asag.training.settings import HardenSettings


def test_a_grader_whose_output_is_nan_is_a_diverged_trial(tiny_model, course, tmp_path, monkeypatch):
    def start(run, values, placement, on_step):
        grader = CrossEncoder.open(tiny_model(), GraderSettings())
        grader.network.model.classifier.out_proj.bias.data.fill_(float("nan"))
        return Hardening(grader, course[:8], course[8:12], HardenSettings(attacks=["repeats"]), TextSettings())

    monkeypatch.setattr(ray.train, "get_context", lambda: SimpleNamespace(get_world_rank=lambda: 0))
    plan = trial.TrialPlan(RunFolder(tmp_path), SimpleNamespace(start=start), None, workers=1, on_cluster=False)
    trial._train_on_worker({"values": {"seed": 1}, "plan": plan, "steps": None})
    assert TrialStore(plan.run, trial.trial_name({"seed": 1})).read().finished
    with pytest.raises(DivergedError, match="NaN"):
        trial.run_trial({trial.VALUES: {"seed": 1}}, plan, steps=None)
