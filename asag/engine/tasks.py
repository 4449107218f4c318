"""Cutting the work of grade, explain and attack into shards, and leaving out what the run folder already holds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc

from asag.attacks import Search, Sweep, plan_sweeps, run_sweep
from asag.attacks.peers import Peers
from asag.attribution.methods import find_method
from asag.attribution.omissions import find_omissions
from asag.attribution.table import explain_with
from asag.draws import digest
from asag.engine.run_folder import PARTITION_COLUMNS, RunFolder
from asag.errors import InputError
from asag.grader.grades import grade
from asag.recipe import Recipe
from asag.tables import DEFAULT_VARIANT

# A shard is the most work that a lost actor can waste, so it holds seconds to minutes of it.
_SHARD_ANSWERS = {
    "grades": (1024, 32768),
    "attributions": (10, 256),
    "omissions": (256, 8192),
    "attacks": (1024, 32768),
    "searches": (32, 1024),
    # Each shard finds the trigger anew, so there are as few as can be.
    "triggers": (32768, 32768),
}
# Enough to keep a pool busy. Where many tasks do that already, each is cut less, to keep the files large.
_SHARDS_OF_A_TASK, _SHARDS_OF_A_TABLE = 8, 64
_UNSPLIT = "all"


@dataclass(frozen=True)
class Task:
    """One method, attack or grading pass. Unless it works `per_answer`, it takes a whole test set at once.

    `compute` takes the grader and the answers, and with `reads_peers` all the run's answers as `peers` too.
    """

    stage: str
    table: str
    compute: Callable[..., pa.Table]
    name: str | None = None
    variant: str = DEFAULT_VARIANT
    seed: int | None = None
    splits: list[str] | None = None
    limit: int | None = None
    per_answer: bool = True
    reads_peers: bool = False
    shard_answers: tuple[int, int] | None = None
    searches_dev: bool = False

    @property
    def folder(self) -> str:
        if self.name is None:
            return self.table
        return f"{self.table}/{PARTITION_COLUMNS[self.table]}={quote(self.name, safe='')}"

    def check(self, answers: pa.Table) -> None:
        if self.searches_dev:
            Peers(answers).for_searching()

    @property
    def prefix(self) -> str:
        return f"part-{digest(self.variant, self.seed)[:8]}-"

    @property
    def errors_prefix(self) -> str:
        return f"errors/stage={self.stage}/part-{digest(self.folder, self.prefix)[:8]}-"


@dataclass(frozen=True)
class Shard:
    """`covers` names the answers, or the test set, that need no more work once the shard is written."""

    task: int
    answer_ids: list[str]
    covers: list[str]


def plan_tasks(recipe: Recipe, stages: Sequence[str]) -> list[Task]:
    tasks = [Task("grade", "grades", grade, reads_peers=True)] if "grade" in stages else []
    explain = recipe.explain
    for name in dict.fromkeys(explain.methods) if "explain" in stages else ():
        compute = partial(explain_with, method=name, settings=explain, text=recipe.text)
        variant = explain.variant(*find_method(name).settings)
        tasks.append(Task("explain", "attributions", compute, name, variant, None, explain.splits, explain.limit))
    if "explain" in stages and explain.omissions:
        tasks.append(Task("explain", "omissions", find_omissions, splits=explain.splits, limit=explain.limit))
    if "attack" in stages:
        tasks += [_attack_task(sweep, recipe) for sweep in plan_sweeps(recipe.attack)]
    return tasks


def _attack_task(sweep: Sweep, recipe: Recipe) -> Task:
    attack = sweep.attack
    universal = isinstance(attack, Search) and attack.universal
    return Task(
        "attack",
        "attacks",
        partial(run_sweep, sweep=sweep, text=recipe.text),
        *(sweep.name, sweep.variant, sweep.seed),
        splits=recipe.attack.splits,
        limit=recipe.attack.limit,
        per_answer=sweep.per_answer,
        reads_peers=True,
        shard_answers=_SHARD_ANSWERS["triggers" if universal else "searches"] if isinstance(attack, Search) else None,
        searches_dev=universal,
    )


def select_answers(answers: pa.Table, task: Task) -> pa.Table:
    if task.splits is None:
        return answers
    splits = answers["split"].fill_null(_UNSPLIT)
    # A recipe names its corpus's test sets. Given a table that has no splits, it works on the whole of it.
    chosen = answers.filter(pc.is_in(splits, pa.array([*task.splits, _UNSPLIT])))
    if not len(chosen):
        raise InputError(
            f"{task.stage}.splits is {task.splits}, but the answers have only {sorted(splits.unique().to_pylist())}. "
            f"Name one of those, or take every answer with --set {task.stage}.splits=null."
        )
    return chosen


def pending_shards(run: RunFolder, answers: pa.Table, tasks: Sequence[Task]) -> list[Shard]:
    shards, alike = [], Counter(task.table for task in tasks)
    for index, task in enumerate(tasks):
        done = {key for receipt in run.receipts(task.folder, task.prefix) for key in receipt["covers"]}
        chosen = select_answers(answers, task)
        pieces = min(-(-_SHARDS_OF_A_TABLE // alike[task.table]), _SHARDS_OF_A_TASK)
        cut = _answer_shards(chosen, task, done, pieces) if task.per_answer else _test_set_shards(chosen, done)
        shards += [Shard(index, answer_ids, covers) for answer_ids, covers in cut]
    return shards


def _answer_shards(answers: pa.Table, task: Task, done: set[str], pieces: int) -> Iterator[tuple[list[str], list[str]]]:
    ids = answers["answer_id"].to_pylist()
    if task.limit is not None:
        # A larger limit keeps the smaller one's sample, and every method gets the same answers.
        ids = sorted(ids, key=lambda answer_id: digest("sample", answer_id))[: task.limit]
    ids.sort()
    least, most = task.shard_answers or _SHARD_ANSWERS[task.table]
    size = min(max(-(-len(ids) // pieces), least), most)
    # Cutting before leaving out gives a resumed job the same shards, under the same names, as the job that died.
    for start in range(0, len(ids), size):
        if left := [answer_id for answer_id in ids[start : start + size] if answer_id not in done]:
            yield left, left


def _test_set_shards(answers: pa.Table, done: set[str]) -> Iterator[tuple[list[str], list[str]]]:
    test_sets = defaultdict(list)
    for row in answers.select(["corpus", "split", "answer_id"]).to_pylist():
        test_sets[digest(row["corpus"], row["split"])].append(row["answer_id"])
    return ((sorted(ids), [key]) for key, ids in test_sets.items() if key not in done)
