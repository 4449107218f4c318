"""Sharing work in a torch.distributed group. A process outside any is a group of one."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from asag.errors import GraderError

Given = TypeVar("Given")
Result = TypeVar("Result")


def rank_and_workers() -> tuple[int, int]:
    return (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)


def shared_among_workers(work: Callable[[Sequence[Given]], list[Result]], items: Sequence[Given]) -> list[Result]:
    """Each item is worked on by exactly one worker, and every worker gets all the results, in order."""
    rank, workers = rank_and_workers()
    if workers == 1:
        return work(items)
    shares: list[Any] = [None] * workers
    try:
        shares[rank] = work(items[rank::workers])
    except GraderError as error:
        # Raised here alone, it would leave the other workers waiting.
        shares[rank] = error
    dist.all_gather_object(shares, shares[rank])
    for share in shares:
        if isinstance(share, GraderError):
            raise share
    return [shares[index % workers][index // workers] for index in range(len(items))]


def read_total(of_this_worker: torch.Tensor) -> float:
    """The sum over all workers. It waits for the device."""
    total = of_this_worker.clone()
    if dist.is_initialized():
        dist.all_reduce(total)
    return total.item()
