"""This process's place in a torch.distributed group, if it is in one."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch.distributed as dist

Given = TypeVar("Given")
Result = TypeVar("Result")


def rank_and_workers() -> tuple[int, int]:
    return (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)


def shared_among_workers(work: Callable[[Sequence[Given]], list[Result]], items: Sequence[Given]) -> list[Result]:
    """Each item is worked on by exactly one worker, and every worker gets all the results, in order."""
    rank, workers = rank_and_workers()
    shares: list[Any] = [work(items[rank::workers])] * workers
    if workers > 1:
        dist.all_gather_object(shares, shares[rank])
    return [shares[index % workers][index // workers] for index in range(len(items))]
