"""One trial of the search: a Ray Train run that reports every epoch and keeps the best one's weights."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray.train
import torch
from ray import tune
from ray.train.torch import TorchTrainer
from ray.tune.integration.ray_train import TuneReportCallback

from asag.engine.answers_store import rows_in_role
from asag.engine.placement import Placement
from asag.engine.rendezvous import OneMachineConfig
from asag.engine.run_folder import RunFolder
from asag.engine.worker import open_grader
from asag.grader.search_space import split_trial
from asag.grader.training import fine_tune
from asag.tables import DEV, TRAIN

SEARCH = "search"
BASE_MODEL = f"{SEARCH}/base"


@dataclass(frozen=True)
class TrialPlan:
    """What all the trials of a search share."""

    run: RunFolder
    placement: Placement
    workers: int
    eligible_epochs: list[int]
    on_cluster: bool


def merit(epoch: dict[str, Any]) -> tuple[float, float]:
    """A small dev set often ties on F1, and then the lower loss wins."""
    return epoch["dev_macro_f1"], -epoch["dev_loss"]


def run_trial(values: dict[str, Any], plan: TrialPlan) -> None:
    placement = plan.placement
    TorchTrainer(
        _train_on_worker,
        train_loop_config={"values": values, "plan": plan},
        torch_config=None if plan.on_cluster else OneMachineConfig(),
        scaling_config=ray.train.ScalingConfig(
            num_workers=plan.workers,
            use_gpu=placement.gpus > 0,
            resources_per_worker={"CPU": placement.cpus, "GPU": placement.gpus},
        ),
        run_config=ray.train.RunConfig(
            name=f"trial-{tune.get_context().get_trial_id()}",
            storage_path=plan.run.path(SEARCH),
            storage_filesystem=plan.run.filesystem,
            callbacks=[TuneReportCallback()],  # type: ignore[list-item]
            # Only an improvement is saved, so the latest checkpoint is the best.
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1),
        ),
    ).fit()


def _train_on_worker(config: dict[str, Any]) -> None:
    plan: TrialPlan = config["plan"]
    grader_settings, settings = split_trial(config["values"])
    # A new classification head is drawn as the model loads.
    torch.manual_seed(settings.seed)
    grader = open_grader(plan.run, BASE_MODEL, grader_settings, plan.placement)
    train, dev = (rows_in_role(plan.run, role) for role in (TRAIN, DEV))
    best = None
    for epoch in fine_tune(grader, train, dev, settings):
        figures = epoch._asdict()
        improved = epoch.epoch in plan.eligible_epochs and (best is None or merit(figures) > best)
        with tempfile.TemporaryDirectory() as folder:
            checkpoint = None
            if improved:
                best = merit(figures)
                if ray.train.get_context().get_world_rank() == 0:
                    grader.save(Path(folder))
                    checkpoint = ray.train.Checkpoint.from_directory(folder)
            ray.train.report(figures, checkpoint)
