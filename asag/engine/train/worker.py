"""What a Ray worker does before it runs the model."""

import torch

from asag.engine.cluster.placement import Placement
from asag.grader.cross_encoder.model import CrossEncoder, hardware
from asag.grader.settings import GraderSettings
from asag.runs.folder import RunFolder
from asag.runs.models import local_model
from asag.scale import Scale

# What a process takes of a GPU outside torch's allocator: its context, kernels and libraries' workspaces.
CUDA_OWN_BYTES = 2**30


def worker_device(placement: Placement) -> torch.device:
    return hardware.best_device() if placement.gpus else torch.device("cpu")


def keep_to_share(placement: Placement) -> None:
    """Ray only counts fractions of a GPU. With this, a process that needs more fails, and not its neighbour."""
    device = worker_device(placement)
    if device.type == "cuda" and placement.gpus < 1:
        _, total = torch.cuda.mem_get_info(device)
        torch.cuda.set_per_process_memory_fraction(max(placement.gpus - CUDA_OWN_BYTES / total, 0.0), device)


def open_grader(
    run: RunFolder, model: str, settings: GraderSettings, placement: Placement, scale: Scale | None = None
) -> CrossEncoder:
    torch.set_num_threads(placement.cpus)
    hardware.keep_freed_memory()
    with local_model(run, model) as folder:
        return CrossEncoder.open(folder, settings, str(worker_device(placement)), scale)
