"""Running stages: check the request, bring the run folder in line, and start Ray only for what is left to do."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial

import pyarrow.compute as pc

from asag.engine.cluster.capacity import while_it_fits
from asag.engine.cluster.failures import causes_named
from asag.engine.cluster.session import joins_cluster, ray_session, require_lasting, require_one_asag
from asag.engine.train.trial_store import SEARCH
from asag.errors import InputError
from asag.grader.calibration import FILE, Calibration
from asag.grader.settings import Precision
from asag.pipeline.reconcile import SUMMARIES, reconcile, record_stages, record_unfinished
from asag.pipeline.request import Request, check_request
from asag.pipeline.shards import pending_shards
from asag.progress import Progress
from asag.recipe import Recipe
from asag.review.notes import UNTRAINED, review_notes
from asag.review.thresholds import thresholds
from asag.runs.answers import store_students, with_roles
from asag.runs.folder import RunFolder
from asag.runs.lock import locked
from asag.runs.manifest import Manifest, ModelRecord, read_or_start_manifest
from asag.runs.models import MODEL, store_model

STAGES = ("train", "grade", "explain", "attack")
_ROLES = "roles/part-00000.parquet"


def run_stages(recipe: Recipe, run: RunFolder, stages: Sequence[str] = STAGES, overwrite: bool = False) -> None:
    require_one_asag()
    require_lasting(run)
    read_or_start_manifest(run)
    if str(run) in (str(RunFolder(source)) for source in recipe.corrections):
        raise InputError(f"Corrections become labels in a new run, so that {run} keeps them apart. Give a new --out.")
    request = check_request(recipe, stages)
    with causes_named(), locked(run), Progress() as progress, ExitStack() as on_exit:
        for note in request.reading.findings.notes:
            progress.say(note)
        manifest = read_or_start_manifest(run)
        job = _Job(run, manifest, request, progress, on_exit)
        reconcile(run, manifest, request, overwrite, check_cluster=job.connect)
        store_students(run, request.reading.students)
        job.finish()


class _Job:
    """Modules that import Ray are imported only once it is set up to start."""

    def __init__(self, run: RunFolder, manifest: Manifest, request: Request, progress: Progress, stack: ExitStack):
        self.run = run
        self.manifest = manifest
        self.request = request
        self.progress = progress
        self._stack = stack
        self._on_cluster = joins_cluster()
        self._precision: Precision | None = None
        self._device = "auto"

    def finish(self) -> None:
        if "train" not in self.request.stages:
            self._adopt_model()
        elif self.manifest.model is None:
            self._train()
        self.run.remove(SEARCH)
        self._compute()
        if self._precision is None:
            self.progress.say(f"Nothing to do: {self.run} already holds this work.")

    def connect(self) -> Precision:
        """Starts or joins Ray once, checks that the job can run there, and gives the precision that suits it."""
        if self._precision is None:
            self.progress.say("Joining the Ray cluster." if self._on_cluster else "Starting Ray on this machine.")
            self._stack.enter_context(ray_session())
            from asag.engine.cluster.placement import place
            from asag.engine.cluster.probe import probe_worker

            recipe = self.request.recipe
            if "train" in self.request.stages:
                place(recipe.cluster, recipe.train.workers, together=recipe.train.workers, whole_gpus=True)
            # Once chosen, the device stays, or a job that lost its GPUs would go on with CPUs unasked.
            self._device = "gpu" if place(recipe.cluster, 1).gpus else "cpu"
            self._precision = probe_worker(self.run, recipe, self._on_cluster, self.progress)
        return self._precision

    def _begin_work(self) -> Recipe:
        """Returns the recipe with the one precision that every node of this run uses."""
        precision = self.connect()
        self.manifest.precision = self.manifest.precision or precision
        for name in SUMMARIES:
            self.run.remove(name)
        return self.request.recipe.with_values({"precision": self.manifest.precision, "cluster.device": self._device})

    def _watched(self, recipe: Recipe, workers: int = 1, whole_gpus: bool = False) -> AbstractContextManager[None]:
        from asag.engine.cluster.placement import place

        fit = partial(place, recipe.cluster, workers, workers, whole_gpus)
        return while_it_fits(fit) if self._on_cluster else nullcontext()

    def _adopt_model(self) -> None:
        request = self.request
        if not request.model_is_trained:
            self.progress.say(UNTRAINED)
        if self.manifest.model is None:
            store_model(request.model, self.run, MODEL)
            self.manifest.model = ModelRecord(
                source=request.recipe.model,
                fingerprint=request.model_fingerprint,
                trained=request.model_is_trained,
                reading={},
            )
        self.manifest.model.reading = request.grader.input_settings
        if request.roles is not None:
            self.run.write_table(_ROLES, request.roles)
        self.manifest.save(self.run)

    def _train(self) -> None:
        recipe = self._begin_work()
        from asag.pipeline.stages.train import train_grader

        record_stages(self.run, self.manifest, self.request, {"train"})
        self.run.write_table(_ROLES, self.request.roles)
        with self._watched(recipe, recipe.train.workers, whole_gpus=True):
            self.manifest.model = train_grader(self.run, self.request, recipe, self.progress, self._on_cluster)
        self.manifest.save(self.run)

    def _compute(self) -> None:
        tasks = self.request.tasks
        answers = with_roles(self.request.answers, self.run.dataset("roles").to_table())
        shards = pending_shards(self.run, answers, tasks)
        if not shards:
            # A job may have died between its last shard and saying so.
            record_unfinished(self.run, self.manifest, tasks, [])
            return
        recipe = self._begin_work()
        from asag.engine.stream import compute_shards

        assert self.manifest.model
        stages = {tasks[shard.task].stage for shard in shards}
        record_stages(self.run, self.manifest, self.request, stages)
        record_unfinished(self.run, self.manifest, tasks, shards)
        settings = recipe.grader.model_copy(update=self.manifest.model.reading)
        self.run.write_table("scale/part-00000.parquet", self.request.scale.table())
        if "grade" in stages:
            self._write_thresholds()
        # What failed before is among the shards again.
        retried = tuple({tasks[shard.task].errors_prefix for shard in shards})
        for name in self.run.files("errors"):
            if name.startswith(retried):
                self.run.remove(name)
        with self._watched(recipe):
            compute_shards(self.run, tasks, shards, settings, recipe.cluster, self.progress)
        record_unfinished(self.run, self.manifest, tasks, [])
        if "grade" in stages:
            self._count_grades()
        if failed := self.run.dataset("errors").count_rows():
            self.progress.say(f"{failed} failed, and are in {self.run}/errors. The same command tries them again.")

    def _write_thresholds(self) -> None:
        request, file = self.request, f"{MODEL}/{FILE}"
        trained_here = "train" in request.stages
        calibration = Calibration.model_validate(self.run.read_json(file)) if trained_here else request.calibration
        found = thresholds(calibration, request.recipe.review)
        self.run.write_table("thresholds/part-00000.parquet", found)
        batches = request.answers.select(["question", "references"]).to_batches(1024)
        kinds = {calibration.has_seen(row) for batch in batches for row in batch.to_pylist()}
        for note in review_notes(row for row in found.to_pylist() if row["seen_question"] in kinds):
            self.progress.say(note)

    def _count_grades(self) -> None:
        count = self.run.dataset("grades").count_rows
        self.progress.say(f"{count(pc.field('needs_review'))} of {count()} answers need review.")
        if cut := count(pc.field("context_truncated")):
            self.progress.say(f"For {cut} answers, the question or the reference was too long to be read whole.")
