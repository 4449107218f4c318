"""One trial: a Ray Train run that reports every epoch, keeps the best one's weights, and survives its workers.

The trial's own process and its Train controller start one after the other, so this imports none of the model's code.
"""

import math
import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import ray.train
from ray import tune
from ray.train.torch import TorchTrainer
from ray.tune.integration.ray_train import TuneReportCallback
from ray.util.queue import Queue

from asag.draws import digest
from asag.engine.cluster.placement import Placement
from asag.engine.train.rendezvous import Rendezvous
from asag.engine.train.steps import StepSender
from asag.engine.train.storage import filesystem_for_ray
from asag.engine.train.trial_store import SEARCH, TrialRecord, TrialStore
from asag.environment import collect_rarely, environment
from asag.errors import DivergedError, GraderError
from asag.grader.hardware import is_out_of_memory
from asag.runs.folder import RunFolder
from asag.training.ranking import Quality

if TYPE_CHECKING:
    from asag.grader.cross_encoder.model import CrossEncoder
    from asag.training.optimiser import OnStep

# Tune's config of a trial holds all its values under this key.
VALUES = "values"
_WORKER_LOSSES = 5
# Train takes one report from a worker each time that it looks, so by default no epoch would last under two seconds.
_LOOK_OFTEN = {"RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5"}
# The job's watch decides how long workers may wait for room. This is a month.
_WAIT_FOR_ROOM = {"RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "2600000"}
# Nobody takes away the machine of a private Ray, and the watcher is one more process for each trial to start.
_NO_PREEMPTION = {"RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0"}
# These change no result, so a job that sets them anew still takes up the stored trial.
_MECHANICS = {"batch_tokens", "shortcuts", "trust_remote_code", "allow_pickle"}


class Training(Protocol):
    """Yields the figures of each epoch that is still to run."""

    grader: "CrossEncoder"

    def __iter__(self) -> Iterator[Any]: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class TrialKind(Protocol):
    """What a trial trains, and how its epochs are ranked. An epoch whose quality is None cannot be chosen."""

    def start(
        self, run: RunFolder, values: dict[str, Any], placement: Placement, on_step: "OnStep | None"
    ) -> Training: ...
    def quality(self, figures: dict[str, Any]) -> Quality | None: ...
    def is_last(self, figures: dict[str, Any]) -> bool: ...


@dataclass(frozen=True)
class TrialPlan:
    """What all the trials of a search share."""

    run: RunFolder
    kind: TrialKind
    placement: Placement
    workers: int
    on_cluster: bool


def trial_name(values: dict[str, Any]) -> str:
    return digest({name: value for name, value in values.items() if name not in _MECHANICS})[:8]


def shares_gpu(placement: Placement) -> bool:
    return 0 < placement.gpus < 1


def run_trial(config: dict[str, Any], plan: TrialPlan, steps: Queue) -> None:
    """A trial that runs out of memory on a shared GPU goes on from its last epoch with a whole one."""
    values = config[VALUES]
    store = TrialStore(plan.run, trial_name(values))
    record = store.read()
    for report in record.reports:
        tune.report(report)
    if not record.finished and shares_gpu(plan.placement) and not record.needs_whole_gpu:
        record = _fit(values, plan, steps)
    if not record.finished:
        whole = replace(plan.placement, gpus=float(math.ceil(plan.placement.gpus)))
        record = _fit(values, replace(plan, placement=whole), steps)
    if record.failure:
        raise DivergedError(record.failure)


def _fit(values: dict[str, Any], plan: TrialPlan, steps: Queue) -> TrialRecord:
    """Workers that fail to start are started again from here, and not by Train's controller.

    A controller that is killed while it waits for room sees its placement group go, and would ask for another with its
    last breath. That one has no owner, and holds the cluster's CPUs and GPUs for ever.
    """
    defaults = _LOOK_OFTEN | _WAIT_FOR_ROOM | ({} if plan.on_cluster else _NO_PREEMPTION)
    with environment({name: os.environ.get(name, value) for name, value in defaults.items()}):
        for starts_left in reversed(range(_WORKER_LOSSES)):
            try:
                _trainer(values, plan, steps).fit()
                break
            except ray.train.ControllerError:
                if not starts_left:
                    raise
    return TrialStore(plan.run, trial_name(values)).read()


def _trainer(values: dict[str, Any], plan: TrialPlan, steps: Queue) -> TorchTrainer:
    placement = plan.placement
    return TorchTrainer(
        _train_on_worker,
        train_loop_config={"values": values, "plan": plan, "steps": steps},
        torch_config=Rendezvous(on_cluster=plan.on_cluster),
        scaling_config=ray.train.ScalingConfig(
            num_workers=plan.workers,
            use_gpu=placement.gpus > 0,
            resources_per_worker={"CPU": placement.cpus, "GPU": placement.gpus},
        ),
        run_config=ray.train.RunConfig(
            name=f"train-{uuid.uuid4().hex}",
            storage_path=plan.run.path(SEARCH),
            storage_filesystem=filesystem_for_ray(plan.run),
            callbacks=[TuneReportCallback()],  # type: ignore[list-item]
            failure_config=ray.train.FailureConfig(_WORKER_LOSSES, controller_failure_limit=0),  # type: ignore[call-arg]
        ),
    )


def _train_on_worker(config: dict[str, Any]) -> None:
    collect_rarely()
    plan: TrialPlan = config["plan"]
    store = TrialStore(plan.run, trial_name(config["values"]))
    record, writes = store.read(), ray.train.get_context().get_world_rank() == 0
    # Ray queues reports, so the last few epochs that were stored before a worker died may never have arrived.
    for report in record.reports[-3:]:
        ray.train.report(report)
    if record.finished:
        return
    record.values = config["values"]
    on_step = StepSender(config["steps"], store.name) if writes else None
    try:
        training = plan.kind.start(plan.run, record.values, plan.placement, on_step)
        if record.reports:
            training.load_state_dict(store.read_state(record))
        for epoch in training:
            report = _report(plan.kind, epoch._asdict(), record, store)
            record.reports.append(report)
            record.finished = plan.kind.is_last(report)
            if writes and report["model"]:
                store.write_model(training.grader, report["model"])
            if writes:
                store.write(record, None if record.finished else training.state_dict())
            ray.train.report(report)
            if record.finished:
                break
    except (DivergedError, GraderError) as error:
        # Raised from here, it would be taken for a lost worker and tried again.
        if writes:
            store.write(record.model_copy(update={"finished": True, "failure": str(error)}))
    except (RuntimeError, MemoryError) as error:
        if not (shares_gpu(plan.placement) and is_out_of_memory(error)):
            raise
        # The record in hand may be an epoch ahead of the stored state.
        store.write(store.read().model_copy(update={"values": record.values, "needs_whole_gpu": True}))


def _report(kind: TrialKind, figures: dict[str, Any], record: TrialRecord, store: TrialStore) -> dict[str, Any]:
    quality = kind.quality(figures)
    improves = quality is not None and all(quality > (kind.quality(report) or ()) for report in record.reports)
    return figures | {"number": len(record.reports), "model": store.model(len(record.reports)) if improves else None}
