"""The Ray Data pipeline: text work in CPU tasks, model work in a pool of actors, and shards out."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Any, Protocol

import pyarrow as pa
import ray.data

from asag.engine.attempts import Attempt
from asag.engine.cluster.placement import Placement, live_nodes, spare_cpus
from asag.engine.health import run_pools
from asag.engine.roster import Roster
from asag.environment import collect_rarely
from asag.recipe import ClusterSettings

_FEWEST_TEXT_TASKS = 2
# Ray would let text work run ahead of the model until it had filled a share of the machine's memory.
_BYTES_FOR_EACH_WORKER = 64 * 2**20
# While one block is computed, another thread of the actor fetches the next, or stores the last.
_BLOCKS_IN_AN_ACTOR = 2


class Work(Protocol):
    """Every block has one row, with its number under `bundle`. So Ray never cuts or joins what becomes a shard."""

    def before_model(self, bundle: int, attempt: Attempt) -> pa.Table: ...
    def load_graders(self, device: str | None, threads: int | None) -> Any: ...
    def through_model(self, block: pa.Table, graders: Any, attempt: Attempt) -> pa.Table: ...
    def after_model(self, block: pa.Table, attempt: Attempt) -> pa.Table: ...


def stream(work: Work, bundles: Iterable[int], cluster: ClusterSettings, on_done: Callable[[pa.Table], None]) -> None:
    """`on_done` is given each bundle's block as it comes out of the last step."""
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    left, stored = set(bundles), ray.put(work)

    def run_pool(placement: Placement, roster: Roster) -> None:
        written = _pipeline(_Shared(stored, roster), sorted(left), placement, spare_cpus(cluster, placement))
        for block in written.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            on_done(block)
            left.remove(_bundle(block))

    run_pools(cluster, left, run_pool)


def _pipeline(shared: "_Shared", bundles: list[int], placement: Placement, spare: int) -> ray.data.Dataset:
    text_tasks = min(max(spare, placement.slots, _FEWEST_TEXT_TASKS), len(bundles))
    # Where the actors hold every CPU, a task that asked for one would wait for ever.
    text: dict[str, Any] = {"num_cpus": 1 if spare else 0, "compute": ray.data.TaskPoolStrategy(size=text_tasks)}
    # A head is given no CPUs to keep work off it.
    if idle := [node_id for node_id, node in live_nodes().items() if not node["Resources"].get("CPU")]:
        text["label_selector"] = {"ray.io/node-id": f"!in({','.join(idle)})"}
    actors = ray.data.ActorPoolStrategy(
        min_size=1 if placement.grows else placement.slots,
        max_size=placement.slots,
        max_concurrent_calls_per_actor=_BLOCKS_IN_AN_ACTOR,
        # Ray hands out blocks ten times a second, and a GPU may finish one sooner.
        max_tasks_in_flight_per_actor=_BLOCKS_IN_AN_ACTOR + bool(placement.gpus),
    )
    with ray.data.DataContext.current(_context(workers=text_tasks + placement.slots)):
        return (
            ray.data.from_items([{"bundle": number} for number in bundles], override_num_blocks=len(bundles))
            .map_batches(shared.before_model, batch_format="pyarrow", **text)
            .map_batches(
                ModelActor,
                fn_constructor_args=(shared, placement),
                compute=actors,
                num_cpus=placement.cpus,
                num_gpus=placement.gpus,
                batch_size=1,
                batch_format="pyarrow",
            )
            .map_batches(shared.after_model, batch_format="pyarrow", **text)
        )


def _context(workers: int) -> ray.data.DataContext:
    context = ray.data.DataContext.get_current().copy()
    # By default, nothing of a worker's error reaches the driver but its text.
    context.raise_original_map_exception = True
    # Reading a worker's memory map for every block costs as much as a small block's work.
    context.memory_usage_poll_interval_s = None
    # Spot GPUs may stay away for longer than the half hour after which Ray Data gives up.
    context.execution_no_progress_timeout_s = -1
    # Ray counts an actor as fully used when it holds all its blocks, and its defaults are for an actor that holds one.
    usual = context.autoscaling_config
    context.autoscaling_config = replace(
        usual,
        actor_pool_util_upscaling_threshold=usual.actor_pool_util_upscaling_threshold / _BLOCKS_IN_AN_ACTOR,
        actor_pool_util_downscaling_threshold=usual.actor_pool_util_downscaling_threshold / _BLOCKS_IN_AN_ACTOR,
    )
    limits = ray.data.ExecutionResources.for_limits(object_store_memory=workers * _BYTES_FOR_EACH_WORKER)
    context.execution_options.resource_limits = limits
    return context


@dataclass(frozen=True)
class _Shared:
    """All that a worker does stands inside an attempt, since Ray starts it again however often it kills the worker."""

    stored: ray.ObjectRef
    roster: Roster

    def before_model(self, block: pa.Table) -> pa.Table:
        with self.roster.at_work(f"before {_bundle(block)}") as attempt:
            return _fetch(self.stored).before_model(_bundle(block), attempt)

    def after_model(self, block: pa.Table) -> pa.Table:
        with self.roster.at_work(f"after {_bundle(block)}") as attempt:
            return _fetch(self.stored).after_model(block, attempt)


class ModelActor:
    def __init__(self, shared: _Shared, placement: Placement) -> None:
        shared.roster.enrol_this_actor()
        self._shared = shared
        # Not yet, since Ray would hide the cause of a failure here behind the actor's death.
        self._graders = cache(partial(_load_graders, shared.stored, placement))

    def __call__(self, block: pa.Table) -> pa.Table:
        with self._shared.roster.at_work(f"model {_bundle(block)}") as attempt:
            return _fetch(self._shared.stored).through_model(block, self._graders(), attempt)


def _load_graders(work: ray.ObjectRef, placement: Placement) -> Any:
    if 0 < placement.gpus < 1:
        # Only here, since a grader that needs no torch should not wait for it.
        from asag.grader.hardware import take_share

        take_share(placement.gpus)
    return _fetch(work).load_graders(None if placement.gpus else "cpu", placement.cpus)


@lru_cache(maxsize=1)
def _fetch(work: ray.ObjectRef) -> Work:
    """Once in each process, which so keeps its tokenizer and what it has read of the other answers."""
    collect_rarely()
    return ray.get(work)


def _bundle(block: pa.Table) -> int:
    return int(block["bundle"][0].as_py())
