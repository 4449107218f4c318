"""The Ray Data pipeline: read Parquet, text work in CPU tasks, model work in a pool of actors, and shards out."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Protocol, cast

import pyarrow as pa
import pyarrow.compute as pc
import ray.data

from asag.engine.cluster.placement import Placement, nodes_without_cpus, place, spare_cpus
from asag.engine.pool import EndIfStranded, actors_ended
from asag.recipe import ClusterSettings
from asag.runs.folder import RunFolder

_RETRIES = 5
_FEWEST_TEXT_TASKS = 2
_WHOLE_BLOCKS: dict[str, Any] = {"batch_size": None, "batch_format": "pyarrow"}


class Work(Protocol):
    """A parcel is whatever these hand on. Between them it travels as one row, so that Ray never cuts or joins one."""

    @property
    def run(self) -> RunFolder: ...
    @property
    def files(self) -> list[str]: ...
    def cut(self, file: str, answers: pa.Table) -> Iterator[Any]: ...
    def before_model(self, parcel: Any) -> Any: ...
    def load_graders(self, device: str | None, threads: int | None) -> Any: ...
    def through_model(self, parcel: Any, graders: Any) -> Any: ...
    def after_model(self, parcel: Any) -> Any: ...


def stream(work: Work, parcels: int, cluster: ClusterSettings) -> Iterator[Any]:
    """Yields each parcel as it comes out of the last step."""
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    with actors_ended() as name_actor:
        written = _pipeline(work, parcels, cluster, name_actor)
        for batch in written.iter_batches(prefetch_batches=0, **_WHOLE_BLOCKS):
            yield from _parcels(batch)


def _pipeline(
    work: Work, parcels: int, cluster: ClusterSettings, name_actor: Callable[[], dict[str, Any]]
) -> ray.data.Dataset:
    placement, shared = place(cluster, parcels), _Shared(ray.put(work))
    spare = spare_cpus(cluster, placement)
    # Where the actors hold every CPU, a task that asked for one would wait for ever.
    where: dict[str, Any] = {"num_cpus": 1 if spare else 0}
    if idle := nodes_without_cpus():
        where["label_selector"] = {"ray.io/node-id": f"!in({','.join(idle)})"}
    text_tasks = ray.data.TaskPoolStrategy(size=max(spare, placement.slots, _FEWEST_TEXT_TASKS))
    text: dict[str, Any] = _WHOLE_BLOCKS | where | {"compute": text_tasks, "max_retries": _RETRIES}

    # Ray 2.61 has no other way to name actors or limit retries. Its default is to retry for ever what kills a worker.
    warnings.filterwarnings("ignore", "`ray_remote_args(_fn)?` is deprecated")
    warnings.filterwarnings("ignore", "The maximum number of concurrent tasks")
    with ray.data.DataContext.current(_context()):
        files = [work.run.path(file) for file in work.files]
        answers = ray.data.read_parquet(
            files,
            filesystem=work.run.filesystem,
            partitioning=None,
            include_paths=True,
            override_num_blocks=len(files),
            concurrency=_FEWEST_TEXT_TASKS,
            **where,
        )
        return (
            _one_row_a_block(answers.map_batches(shared.cut, **text), where | {"max_retries": _RETRIES})
            .map_batches(shared.before_model, **text)
            .map_batches(
                ModelActor,
                fn_constructor_args=(shared, placement),
                compute=ray.data.ActorPoolStrategy(
                    min_size=1 if placement.grows else placement.slots,
                    max_size=placement.slots,
                    max_tasks_in_flight_per_actor=2,
                ),
                num_cpus=placement.cpus,
                num_gpus=placement.gpus,
                max_task_retries=_RETRIES,
                ray_remote_args_fn=name_actor,
                batch_size=1,
                batch_format="pyarrow",
            )
            .map_batches(shared.after_model, **text)
        )


def _one_row_a_block(parcels: ray.data.Dataset, remote_args: dict[str, Any]) -> ray.data.Dataset:
    """`repartition` takes no resources, and would ask for a whole CPU, which the actors may all hold."""
    blocks = parcels.repartition(target_num_rows_per_block=1)
    cast(Any, blocks._logical_plan.dag).ray_remote_args.update(remote_args)
    return blocks


def _context() -> ray.data.DataContext:
    context = ray.data.DataContext.get_current().copy()
    # The newer reader lists files in a task that takes a whole CPU, which a pool on a small cluster never frees.
    context.use_datasource_v2 = False
    # By default, nothing of a worker's error reaches the driver but its text.
    context.raise_original_map_exception = True
    # Spot GPUs may stay away for longer than the half hour after which Ray Data gives up.
    context.execution_no_progress_timeout_s = -1
    context.custom_execution_callback_classes = [*context.custom_execution_callback_classes, EndIfStranded]
    return context


@dataclass(frozen=True)
class _Shared:
    """The text steps over Ray's batches."""

    stored: ray.ObjectRef

    def cut(self, batch: pa.Table) -> pa.Table:
        work, parcels = _fetch(self.stored), list[Any]()
        for path in batch["path"].unique().to_pylist():
            answers = batch.filter(pc.field("path") == path).drop_columns("path")
            parcels += work.cut(path.removeprefix(work.run.path("")), answers)
        return _rows(parcels)

    def before_model(self, batch: pa.Table) -> pa.Table:
        return _rows(map(_fetch(self.stored).before_model, _parcels(batch)))

    def after_model(self, batch: pa.Table) -> pa.Table:
        return _rows(map(_fetch(self.stored).after_model, _parcels(batch)))


@lru_cache(maxsize=1)
def _fetch(work: ray.ObjectRef) -> Work:
    """Once in each process, which so keeps its tokenizer and what it has read of the other answers."""
    return ray.get(work)


class ModelActor:
    def __init__(self, shared: _Shared, placement: Placement) -> None:
        self._work = _fetch(shared.stored)
        self._placement = placement

    def __call__(self, batch: pa.Table) -> pa.Table:
        return _rows(self._work.through_model(parcel, self._graders) for parcel in _parcels(batch))

    @cached_property
    def _graders(self) -> Any:
        """Not in the constructor, where Ray would hide the cause of a failure behind the actor's death."""
        return self._work.load_graders(None if self._placement.gpus else "cpu", self._placement.cpus)


def _rows(parcels: Iterable[Any]) -> pa.Table:
    return pa.table({"parcel": pa.array(map(pickle.dumps, parcels), pa.large_binary())})


def _parcels(batch: pa.Table) -> Iterator[Any]:
    return (pickle.loads(row.as_buffer()) for row in batch["parcel"])
