"""How training workers on one machine find each other.

Torch's default, a TCP store, listens on every interface and asks the DNS server about its peers. A file does neither.
"""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
import torch.distributed as dist
from ray.train.backend import Backend
from ray.train.torch import TorchConfig


@dataclass
class OneMachineConfig(TorchConfig):
    @property
    def backend_cls(self) -> type[Backend]:
        return _OneMachineBackend


class _OneMachineBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        size = len(worker_group)
        if size > 1:
            self._folder = TemporaryDirectory(prefix="asag-rendezvous-")
            meeting = (backend_config, Path(self._folder.name, "store").as_uri(), size)
            ray.get([worker_group.execute_single_async(rank, _join, *meeting, rank) for rank in range(size)])


def _join(config: TorchConfig, store: str, size: int, rank: int) -> None:
    dist.init_process_group(config.backend, store, timedelta(seconds=config.timeout_s), size, rank)
