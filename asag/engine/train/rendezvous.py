"""How the workers of a trial find each other, and by what they exchange gradients."""

import socket
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
import torch
import torch.distributed as dist
from ray.train.backend import Backend
from ray.train.torch import TorchConfig


@dataclass
class Rendezvous(TorchConfig):
    on_cluster: bool = False

    @property
    def backend_cls(self) -> type[Backend]:
        return _ProcessGroup


def group_backend(worker_group: Any) -> str:
    """Ray takes NCCL for any workers with GPUs, even where their driver is too old for torch."""
    has_gpus = worker_group.get_resources_per_worker().get("GPU")
    return "nccl" if has_gpus and all(worker_group.execute(_can_use_nccl)) else "gloo"


def _can_use_nccl() -> bool:
    return torch.cuda.is_available() and dist.is_nccl_available()


class _ProcessGroup(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        size = len(worker_group)
        if size == 1:
            return
        group = {
            "backend": group_backend(worker_group),
            "init_method": worker_group.execute_single(0, _free_address) if backend_config.on_cluster else self._file(),
            "timeout": timedelta(seconds=backend_config.timeout_s),
            "world_size": size,
        }
        ray.get([worker_group.execute_single_async(rank, _join, rank, group) for rank in range(size)])

    def _file(self) -> str:
        """Torch's TCP store listens on every interface and asks the DNS server about its peers. A file does neither."""
        self._folder = TemporaryDirectory(prefix="asag-rendezvous-")
        return Path(self._folder.name, "store").as_uri()


def _free_address() -> str:
    host = ray.util.get_node_ip_address()
    is_v6 = ":" in host
    with socket.create_server((host, 0), family=socket.AF_INET6 if is_v6 else socket.AF_INET) as server:
        return f"tcp://{f'[{host}]' if is_v6 else host}:{server.getsockname()[1]}"


def _join(rank: int, group: dict[str, Any]) -> None:
    dist.init_process_group(rank=rank, **group)
