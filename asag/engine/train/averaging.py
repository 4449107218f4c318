"""One more candidate from a search at no cost in training: the mean of the weights that its seeds reached.

Runs that start from one pretrained model end close enough for their mean to work (Wortsman et al. 2022, "Model soups").
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch

from asag.engine.health import run_on_workers
from asag.engine.train.trial import TrialPlan
from asag.engine.train.trial_store import SEARCH
from asag.engine.train.worker import open_grader
from asag.runs.answers import answers_in_role
from asag.runs.models import store_model
from asag.tables import DEV
from asag.training.fine_tuning import dev_figures
from asag.training.settings import split_trial

AVERAGE = "average"


def average_seeds(plan: TrialPlan, candidates: list[dict[str, Any]]) -> dict[str, Any] | None:
    """Averages the trials that differ from the best in their seed alone, each at its own best epoch."""
    best = candidates[0]
    alike = [epoch for epoch in candidates if epoch["values"] | {"seed": best["seed"]} == best["values"]]
    if len(alike) < 2:
        return None
    members = sorted(alike, key=lambda epoch: epoch["seed"])
    models = [epoch["model"] for epoch in members]
    ((dev_loss, dev_macro_f1),) = run_on_workers(plan.placement, _average_on_worker, [(plan, models, best["values"])])
    return {
        "trial": AVERAGE,
        "settings": json.dumps({"seed": [epoch["seed"] for epoch in members]}),
        "epoch": max(epoch["epoch"] for epoch in members),
        "dev_loss": dev_loss,
        "dev_macro_f1": dev_macro_f1,
        "model": f"{SEARCH}/{AVERAGE}",
    }


def _average_on_worker(plan: TrialPlan, models: list[str], values: dict[str, Any]) -> tuple[float, float]:
    settings, _ = split_trial(values)
    mean = open_grader(plan.run, models[0], settings, plan.placement)
    for count, model in enumerate(models[1:], start=2):
        other = open_grader(plan.run, model, settings, plan.placement)
        with torch.no_grad():
            for total, weights in zip(mean.network.parameters(), other.network.parameters(), strict=True):
                total.lerp_(weights, 1 / count)
    with tempfile.TemporaryDirectory() as folder:
        mean.save(Path(folder))
        store_model(Path(folder), plan.run, f"{SEARCH}/{AVERAGE}")
    return dev_figures(mean, answers_in_role(plan.run, DEV).to_pylist())
