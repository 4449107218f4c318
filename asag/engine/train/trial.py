"""One trial: a Ray Train run that reports every epoch, keeps the best one's weights, and survives its workers."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import ray.train
from ray import tune
from ray.train.torch import TorchTrainer
from ray.tune.integration.ray_train import TuneReportCallback

from asag.draws import digest
from asag.engine.cluster.placement import Placement
from asag.engine.train.rendezvous import OneMachineConfig
from asag.engine.train.trial_store import SEARCH, TrialRecord, TrialStore
from asag.grader.cross_encoder.model import CrossEncoder
from asag.runs.folder import RunFolder
from asag.training.optimiser import DivergedError

_WORKER_LOSSES = 5
# These change no result, so a job that sets them anew still takes up the stored trial.
_MECHANICS = {"batch_tokens", "trust_remote_code", "allow_pickle"}


class Training(Protocol):
    """Yields the figures of each epoch that is still to run."""

    grader: CrossEncoder

    def __iter__(self) -> Iterator[Any]: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class Course(Protocol):
    """What a trial trains, and how its epochs are ranked. An epoch whose merit is None cannot be chosen."""

    def start(self, run: RunFolder, values: dict[str, Any], placement: Placement) -> Training: ...
    def merit(self, figures: dict[str, Any]) -> tuple[float, ...] | None: ...
    def is_last(self, figures: dict[str, Any]) -> bool: ...


@dataclass(frozen=True)
class TrialPlan:
    """What all the trials of a search share."""

    run: RunFolder
    course: Course
    placement: Placement
    workers: int
    on_cluster: bool


def trial_name(values: dict[str, Any]) -> str:
    return digest({name: value for name, value in values.items() if name not in _MECHANICS})[:8]


def run_trial(values: dict[str, Any], plan: TrialPlan) -> None:
    store = TrialStore(plan.run, trial_name(values))
    record = store.read()
    for report in record.reports:
        tune.report(report)
    if not record.finished:
        _trainer(values, plan).fit()
        record = store.read()
    if record.failure:
        raise DivergedError(record.failure)


def _trainer(values: dict[str, Any], plan: TrialPlan) -> TorchTrainer:
    placement = plan.placement
    return TorchTrainer(
        _train_on_worker,
        train_loop_config={"values": values, "plan": plan},
        torch_config=None if plan.on_cluster else OneMachineConfig(),
        scaling_config=ray.train.ScalingConfig(
            num_workers=plan.workers,
            use_gpu=placement.gpus > 0,
            resources_per_worker={"CPU": placement.cpus, "GPU": placement.gpus},
        ),
        run_config=ray.train.RunConfig(
            name=f"train-{uuid.uuid4().hex}",
            storage_path=plan.run.path(SEARCH),
            storage_filesystem=plan.run.filesystem,
            callbacks=[TuneReportCallback()],  # type: ignore[list-item]
            failure_config=ray.train.FailureConfig(max_failures=_WORKER_LOSSES),
        ),
    )


def _train_on_worker(config: dict[str, Any]) -> None:
    plan: TrialPlan = config["plan"]
    store = TrialStore(plan.run, trial_name(config["values"]))
    record, writes = store.read(), ray.train.get_context().get_world_rank() == 0
    # Ray queues reports, so the last few epochs that were stored before a worker died may never have arrived.
    for report in record.reports[-3:]:
        ray.train.report(report)
    if record.finished:
        return
    training = plan.course.start(plan.run, config["values"], plan.placement)
    if record.reports:
        training.load_state_dict(store.read_state(record))
    try:
        for epoch in training:
            report = _report(plan.course, epoch._asdict(), record, store)
            record.values = config["values"]
            record.reports.append(report)
            record.finished = plan.course.is_last(report)
            if writes and report["model"]:
                store.write_model(training.grader, report["model"])
            if writes:
                store.write(record, None if record.finished else training.state_dict())
            ray.train.report(report)
    except DivergedError as error:
        # Raised from here, it would be taken for a lost worker and tried again.
        if writes:
            store.write(record.model_copy(update={"finished": True, "failure": str(error)}))


def _report(course: Course, figures: dict[str, Any], record: TrialRecord, store: TrialStore) -> dict[str, Any]:
    merit = course.merit(figures)
    improves = merit is not None and all(merit > (course.merit(report) or ()) for report in record.reports)
    return figures | {"number": len(record.reports), "model": store.model(len(record.reports)) if improves else None}
