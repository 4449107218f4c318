"""What a Ray worker does before it runs the model."""

import torch

from asag.engine.model_store import local_model
from asag.engine.placement import Placement
from asag.engine.run_folder import RunFolder
from asag.grader import Grader, hardware
from asag.grader.settings import GraderSettings
from asag.scale import Scale


def worker_device(placement: Placement) -> torch.device:
    return hardware.best_device() if placement.gpus else torch.device("cpu")


def open_grader(
    run: RunFolder, model: str, settings: GraderSettings, placement: Placement, scale: Scale | None = None
) -> Grader:
    torch.set_num_threads(placement.cpus)
    hardware.keep_freed_memory()
    with local_model(run, model) as folder:
        return Grader.open(folder, settings, str(worker_device(placement)), scale)
