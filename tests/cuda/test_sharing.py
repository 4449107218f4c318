"""Trials that share a GPU. tests/cluster/test_shared_gpu.py runs them on Ray."""

import pytest
import torch

from asag.engine.cluster.placement import Placement
from asag.engine.train import sharing
from asag.engine.train.fine_tuning_trial import FineTuningTrial
from asag.recipe import Recipe
from asag.runs.folder import RunFolder
from asag.runs.models import store_model
from asag.scale import Scale
from asag.text import TextSettings

GIB = 2**30


@pytest.mark.parametrize(
    ("node", "settings", "trials", "fitting", "expected"),
    [
        ({"CPU": 16, "GPU": 1}, {}, 2, 7, (0.5, 2)),
        ({"CPU": 16, "GPU": 1}, {}, 20, 6, (0.1666, 6)),
        ({"CPU": 16, "GPU": 1}, {}, 20, 50, (0.125, 8)),
        ({"CPU": 16, "GPU": 1}, {}, 20, 1, (1, 1)),
        ({"CPU": 16, "GPU": 2}, {}, 3, 7, (0.5, 3)),
        ({"CPU": 3, "GPU": 1}, {}, 20, 7, (0.3333, 3)),
        # No worker is asked where its answer could change nothing.
        ({"CPU": 16, "GPU": 2}, {}, 2, None, (1, 2)),
        ({"CPU": 16, "GPU": 2}, {"train.workers": 2}, 4, None, (1, 2)),
        ({"CPU": 16, "GPU": 1}, {"cluster.max_actors": 1}, 4, None, (1, 1)),
        ({"CPU": 2}, {}, 4, None, (0, 2)),
    ],
)
def test_trials_share_no_more_than_fits_and_helps(monkeypatch, node, settings, trials, fitting, expected):
    monkeypatch.setattr("ray.nodes", lambda: [{"NodeID": "1", "Alive": True, "Resources": node}])
    monkeypatch.setattr(sharing, "_ask_a_worker", lambda *_: fitting)
    placement = sharing.place_trials(None, "base", Recipe().with_values(settings), [{"seed": 1}] * trials)
    assert (placement.gpus, placement.slots) == expected


@pytest.fixture
def run(tiny_model, course, tmp_path, monkeypatch):
    for module in ("asag.runs.answers", "asag.engine.train.sharing"):
        monkeypatch.setattr(f"{module}.answers_in_role", lambda run, role: course[:24])
    store_model(tiny_model(), RunFolder(tmp_path), "base")
    return RunFolder(tmp_path)


def test_a_worker_counts_each_trials_own_context_too(run, gpu):
    """The tiny model itself takes a few megabytes."""
    gpu.memory = 4 * GIB
    assert sharing.trials_that_fit(run, "base", {"seed": 1}, Placement(1, 1.0, 1)) == 3
    gpu.memory = GIB // 2
    assert sharing.trials_that_fit(run, "base", {"seed": 1}, Placement(1, 1.0, 1)) == 1


def test_a_share_changes_no_result_since_its_passes_are_never_halved(run, gpu):
    def trained(gpus):
        values = {"epochs": 1, "robust": False, "precision": "float32"}
        trial = FineTuningTrial("base", [1], Scale(), {}, TextSettings())
        (epoch,) = trial.start(run, values, Placement(1, gpus, 1), None)
        return epoch.train_loss

    whole = trained(1.0)
    gpu.memory = 4_000_000
    assert trained(0.25) == whole
    assert gpu.memory_fraction == 0.25
    gpu.largest_tensor = 40_000
    with pytest.raises(torch.OutOfMemoryError):
        trained(0.25)
    assert trained(1.0) != whole
