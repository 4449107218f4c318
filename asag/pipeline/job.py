"""Running stages: check the request, bring the run folder in line, and start an executor for what is left to do."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from asag.draws import digest
from asag.engine.cluster.failures import causes_named
from asag.engine.cluster.session import require_lasting, require_one_asag
from asag.errors import InputError, JobError
from asag.grader.interface import ScoringGrader, Workload
from asag.grader.kinds import find_grader
from asag.grader.model_files import count_weights
from asag.grader.prompt import PROMPT_FILE, Prompt
from asag.pipeline.executors import Executor, InProcess, OnRay, start_executor
from asag.pipeline.isolation import HOPELESS
from asag.pipeline.reconcile import SUMMARIES, reconcile, record_stages, record_unfinished, remove_damaged
from asag.pipeline.request import Order, Request, check_request
from asag.pipeline.shards import Backlog, Shard, find_backlog, plan_bundles
from asag.pipeline.stages import STAGES
from asag.pipeline.training import train_grader
from asag.pipeline.work import Outcome, Target, Work
from asag.progress import Progress
from asag.recipe import Recipe
from asag.review.notes import UNTRAINED
from asag.runs.answers import store_students
from asag.runs.database import store_final_grades
from asag.runs.folder import RunFolder
from asag.runs.lock import ledger_locked, locked
from asag.runs.manifest import Manifest, ModelRecord, read_or_start_manifest
from asag.runs.models import MODEL, store_model

_ROLES = "roles/part-00000.parquet"
_SAMPLED = 200


@dataclass(frozen=True)
class Options:
    """`on_load` is given the grader once it is loaded, which keeps the job in this process. A `quiet` job makes no
    remarks on its results. `said` collects the job's remarks, which a summary need not repeat. With `has_lock`, the
    caller holds the runs' locks.
    """

    overwrite: bool = False
    repair: bool = False
    allow_errors: bool = False
    on_load: Callable[[ScoringGrader, Progress], None] | None = None
    quiet: bool = False
    has_lock: bool = False
    said: set[str] = field(default_factory=set)


def run_stages(orders: Sequence[Order], options: Options) -> str | None:
    """One job for all the orders. Returns why it must count as failed, if answers failed while the job went on."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="asag-answers-")))
        requests = [_checked(order, scratch) for order in orders]
        stack.enter_context(causes_named())
        for order in () if options.has_lock else orders:
            stack.enter_context(locked(order.run))
        job = _Job(options, stack.enter_context(Progress()), stack)
        runs = [
            _Run(it.run, request, read_or_start_manifest(it.run)) for it, request in zip(orders, requests, strict=True)
        ]
        failure = job.finish(runs)
        for run in (order.run for order in orders):
            if run.files("grades") and not run.files("final_grades"):
                with ledger_locked(run):
                    store_final_grades(run)
        return failure


def _checked(order: Order, scratch: Path) -> Request:
    require_one_asag()
    require_lasting(order.run)
    if str(order.run) in (str(RunFolder(source)) for source in order.recipe.corrections):
        raise InputError(
            f"Corrections become labels in a new run, so that {order.run} keeps them apart. Give a new --out."
        )
    return check_request(order, scratch)


@dataclass
class _Run:
    folder: RunFolder
    request: Request
    manifest: Manifest
    backlog: Backlog = field(init=False)

    def workload(self) -> Workload:
        backlog, answers = self.backlog, self.request.answers
        graded = sum(
            left.sum() for task, left in zip(backlog.tasks, backlog.left, strict=True) if task.stage == "grade"
        )
        # Only a remote grader is paid by the length of what it reads.
        count = answers.count_rows() if self.request.model.is_remote else 0
        places = np.linspace(0, count - 1, min(count, _SAMPLED), dtype=np.int64)
        return Workload(backlog.passes, int(graded), answers.take(places).to_pylist() if count else [])

    def sharing_key(self) -> str:
        """Runs with the same key have the same tasks on the same answers, and so share their text work."""
        request, roles = self.request, self.folder.dataset("roles").to_table()
        fixed = [STAGES[name].fixed_settings(request) for name in request.stages]
        own = [request.recipe.dotted(section) for name in request.stages for section in STAGES[name].sections]
        variants, scale = [task.variant for task in request.tasks], request.scale.model_dump()
        return digest(request.fingerprint, roles.to_pydict(), scale, fixed, own, variants, request.model.is_remote)


@dataclass
class _Tally:
    """Of one task for one run."""

    worked_before: bool
    worked_now: bool = False
    failed: int = 0
    cause: str = ""

    @property
    def has_worked(self) -> bool:
        return self.worked_before or self.worked_now


class _Job:
    def __init__(self, options: Options, progress: Progress, stack: ExitStack) -> None:
        self._options, self._progress, self._stack = options, progress, stack
        self._executor: Executor | None = None

    def finish(self, runs: Sequence[_Run]) -> str | None:
        for note in dict.fromkeys(note for run in runs for note in run.request.notes):
            self._progress.say(note)
        # Those that train go first, since the first to need an executor chooses it.
        for run in sorted(runs, key=lambda run: not self._trains(run)):
            self._prepare(run, passes=sum(run.request.passes for run in runs))
        sharing = defaultdict(list)
        for run in runs:
            self._find_backlog(run)
            sharing[run.sharing_key() if len(runs) > 1 else ""].append(run)
        passes = sum(run.backlog.passes for run in runs)
        failures = [failure for group in sharing.values() for failure in self._in_turn(group, passes)]
        if self._executor is None:
            self._remark([f"Nothing to do: {' and '.join(str(run.folder) for run in runs)} already holds this work."])
        return "\n".join(failures) or None

    def _find_backlog(self, run: _Run) -> None:
        """Says what the user must know of the work that is left."""
        run.backlog = backlog = find_backlog(run.folder, run.request.tasks)
        if backlog.set_apart:
            run.request = replace(run.request, tasks=backlog.tasks)
            # Their former variants will never be finished.
            record_unfinished(run.folder, run.manifest, backlog.set_apart, set())
        pending = {backlog.tasks[task].prefix for task in backlog.pending}
        for task in backlog.set_apart:
            if (renamed := task.naming_its_algorithm()).prefix in pending:
                self._progress.say(
                    f"{run.folder} holds rows of {task.title} from another algorithm. They stay as they are, "
                    f"and {task.title} is computed for all its answers under the variant {renamed.variant}."
                )
        for note in run.request.model.announce(run.workload(), run.folder) if backlog.passes else ():
            self._progress.say(note)

    def _remark(self, notes: Iterable[str]) -> None:
        for note in notes:
            if not self._options.quiet:
                self._options.said.add(note)
                self._progress.say(note)

    def _prepare(self, run: _Run, passes: int) -> None:
        """Leaves the run with its answers and its grader."""
        folder, request, manifest = run.folder, run.request, run.manifest
        if self._options.repair:
            for name in remove_damaged(folder, request):
                self._progress.say(f"{folder}/{name} was damaged, and is removed.")
        reconcile(folder, manifest, request, self._options.overwrite, lambda: self._recipe_here(run, passes))
        store_students(folder, request.students)
        if request.training is None:
            self._adopt_model(run)
        elif manifest.model is None:
            self._train(run)
        folder.remove("search")

    def _trains(self, run: _Run) -> bool:
        return run.request.training is not None and (run.manifest.model is None or self._options.overwrite)

    def _recipe_here(self, run: _Run, passes: int) -> Recipe:
        """Starts the executor once, checks that the job can run there, and gives the precision that suits it."""
        recipe, trains = run.request.recipe, self._trains(run)
        if self._executor is None and (on_load := self._options.on_load):
            self._executor = InProcess(recipe.cluster, lambda grader: on_load(grader, self._progress))
        elif self._executor is None:
            self._executor = start_executor(recipe.cluster, passes, trains, self._progress, self._stack)
        if isinstance(self._executor, OnRay):
            recipe = recipe.with_values({"cluster.device": self._executor.cluster.device})
            if trains:
                self._executor.require_workers(recipe.train.workers)
        precision = self._executor.precision(run.folder, recipe, run.request.model.model_type)
        return recipe.with_values({"precision": precision})

    def _begin_work(self, run: _Run, passes: int) -> Recipe:
        """Returns the recipe with the one precision that every node of this run uses."""
        recipe = self._recipe_here(run, passes)
        run.manifest.precision = run.manifest.precision or recipe.precision
        for name in SUMMARIES:
            run.folder.remove(name)
        return recipe.with_values({"precision": run.manifest.precision})

    def _adopt_model(self, run: _Run) -> None:
        request, manifest, model = run.request, run.manifest, run.request.model
        if not model.trained:
            self._remark([UNTRAINED])
        if manifest.model is None:
            if model.folder:
                store_model(model.folder, run.folder, MODEL)
            manifest.model = ModelRecord(
                source=request.recipe.model, fingerprint=request.model_fingerprint, trained=model.trained
            )
        manifest.model.input_settings = request.settings.input_settings
        if model.folder and isinstance(prompt := request.settings.prompt, Prompt):
            run.folder.write_json(PROMPT_FILE, prompt.model_dump(mode="json"))
        if request.roles is not None:
            run.folder.write_table(_ROLES, request.roles)
        manifest.save(run.folder)

    def _train(self, run: _Run) -> None:
        recipe, training = self._begin_work(run, run.request.passes), run.request.training
        assert training and isinstance(self._executor, OnRay)
        record_stages(run.folder, run.manifest, run.request, {"train"})
        run.folder.write_table(_ROLES, training.roles)
        run.manifest.model = train_grader(run.folder, training, recipe, self._progress, self._executor.on_cluster)
        run.manifest.save(run.folder)

    def _in_turn(self, runs: Sequence[_Run], passes: int) -> Iterator[str]:
        """Wrong grades can be chosen only once the grading is done."""
        waiting = {task for run in runs for task in run.backlog.waiting}
        for run in runs:
            run.backlog = run.backlog.only(run.backlog.pending - waiting)
        yield from self._compute(runs, passes)
        if waiting:
            for run in runs:
                run.backlog = find_backlog(run.folder, run.request.tasks, graded=True).only(waiting)
            yield from self._compute(runs, passes)

    def _compute(self, runs: Sequence[_Run], passes: int) -> Iterator[str]:
        tasks, pending = runs[0].request.tasks, [run.backlog.pending for run in runs]
        tallies = {
            Shard(task, place): _Tally(worked_before=run.backlog.has_begun(task))
            for place, run in enumerate(runs)
            for task in sorted(pending[place])
        }
        if tallies or self._options.repair:
            targets = [self._target(run, left, passes) for run, left in zip(runs, pending, strict=True)]
            assert self._executor
            gpus = 0 if runs[0].request.model.is_remote else self._executor.gpu_workers()
            bundles = plan_bundles([run.backlog for run in runs], gpus)
            self._execute(Work(targets, tasks, bundles, not self._options.allow_errors), tallies)
        for place, run in enumerate(runs):
            # Even with nothing pending, since a job may have died between its last shard and saying so.
            record_unfinished(run.folder, run.manifest, tasks, set())
            for name in dict.fromkeys(tasks[task].stage for task in sorted(pending[place])):
                self._remark(STAGES[name].after(run.folder))
            yield from self._failures(run, {it.task: tally for it, tally in tallies.items() if it.run == place})

    def _target(self, run: _Run, pending: set[int], passes: int) -> Target:
        """Records what is about to be written, and says how a worker opens the run's grader."""
        folder, request, recipe = run.folder, run.request, self._begin_work(run, passes)
        assert run.manifest.model
        stages = {request.tasks[task].stage for task in pending}
        if "grade" in stages:
            # A job that is stopped must leave none that are out of date.
            with ledger_locked(folder):
                folder.remove("final_grades")
        record_stages(folder, run.manifest, request, stages)
        record_unfinished(folder, run.manifest, request.tasks, pending)
        model = folder.location if request.model.folder else recipe.model
        settings = recipe.grader.model_copy(
            update=run.manifest.model.input_settings | {"prompt": request.settings.prompt}
        )
        profile = request.profile or find_grader(model, settings).profile(settings)
        folder.write_table("scale/part-00000.parquet", request.scale.table())
        for name in request.stages:
            if name in stages or self._options.repair:
                self._remark(STAGES[name].before(folder, request, profile))
        # What failed before is among the shards again.
        retried = tuple(request.tasks[task].errors_prefix for task in pending)
        for name in folder.files("errors"):
            if name.startswith(retried):
                folder.remove(name)
        weights = count_weights(request.model.folder) if request.model.folder else 0
        return Target(folder, model, settings, profile, request.model.is_remote, weights)

    def _execute(self, work: Work, tallies: dict[Shard, _Tally]) -> None:
        assert self._executor
        stages = [work.tasks[shard.task].stage for bundle in work.bundles for shard in bundle.shards]
        for name in dict.fromkeys(stages):
            self._progress.start(name, stages.count(name), "shards")

        def count(outcomes: list[Outcome]) -> None:
            for shard, worked, failed, cause in outcomes:
                task, tally = work.tasks[shard.task], tallies[shard]
                tally.worked_now |= worked
                tally.failed += failed
                tally.cause = tally.cause or cause
                if work.gives_up and not tally.worked_now and tally.failed >= HOPELESS:
                    raise JobError(
                        f"Every answer that this job tried for {task.title} failed, so it stopped. {tally.cause} "
                        "To try all the others even so, add --allow-errors."
                    )
                self._progress.advance(task.stage)

        self._executor.execute(work, count)

    def _failures(self, run: _Run, tallies: dict[int, _Tally]) -> Iterator[str]:
        if not (failing := {task: tally for task, tally in tallies.items() if tally.failed}):
            return
        worst = min(failing, key=lambda task: failing[task].has_worked)
        title, cause = run.request.tasks[worst].title, failing[worst].cause
        count = sum(tally.failed for tally in failing.values())
        listed = f"{count} failed, and are in {run.folder}/errors. The same command tries them again."
        if not failing[worst].has_worked:
            yield f"Every answer failed for {title}. {cause} {listed}"
        elif self._options.allow_errors:
            self._progress.say(listed)
        else:
            yield f"{listed} The first, for {title}: {cause} To accept a run with failed rows, add --allow-errors."
