"""The work of grade, explain and attack as separate tasks, and the answers that each takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc

from asag.attacks import Search, Sweep, plan_sweeps, run_sweep
from asag.attribution.methods import find_method
from asag.attribution.omissions import find_omissions
from asag.attribution.table import explaining_steps
from asag.data.peers import Peers
from asag.draws import digest
from asag.errors import InputError
from asag.recipe import Recipe
from asag.review.grades import grade
from asag.runs.folder import PARTITION_COLUMNS
from asag.tables import ANSWERS, DEFAULT_VARIANT, DEV, TEST, TRAINING_ROLES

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
    search: Literal["triggers", "searches"] | None = None

    @property
    def folder(self) -> str:
        if self.name is None:
            return self.table
        return f"{self.table}/{PARTITION_COLUMNS[self.table]}={quote(self.name, safe='')}"

    def check(self, answers: pa.Table) -> None:
        if self.search == "triggers":
            Peers(answers).for_searching()

    @property
    def prefix(self) -> str:
        return f"part-{digest(self.variant, self.seed)[:8]}-"

    @property
    def errors_prefix(self) -> str:
        return f"errors/stage={self.stage}/part-{digest(self.folder, self.prefix)[:8]}-"


def plan_tasks(recipe: Recipe, stages: Sequence[str]) -> list[Task]:
    tasks = (
        [Task("grade", "grades", partial(grade, **recipe.review.model_dump()), reads_peers=True)]
        if "grade" in stages
        else []
    )
    explain = recipe.explain
    for name in dict.fromkeys(explain.methods) if "explain" in stages else ():
        compute = partial(explaining_steps(name, explain, recipe.text).run, peers=Peers(ANSWERS.empty_table()))
        variant = explain.variant(*find_method(name).settings)
        tasks.append(Task("explain", "attributions", compute, name, variant, None, explain.splits, explain.limit))
    if "explain" in stages and explain.omissions:
        tasks.append(Task("explain", "omissions", find_omissions, splits=explain.splits, limit=explain.limit))
    if "attack" in stages:
        tasks += [_attack_task(sweep, recipe) for sweep in plan_sweeps(recipe.attack)]
    return tasks


def _attack_task(sweep: Sweep, recipe: Recipe) -> Task:
    attack = sweep.attack
    return Task(
        "attack",
        "attacks",
        partial(run_sweep, sweep=sweep, text=recipe.text),
        *(sweep.name, sweep.variant, sweep.seed),
        splits=recipe.attack.splits,
        limit=recipe.attack.limit,
        per_answer=sweep.per_answer,
        reads_peers=True,
        search=("triggers" if attack.universal else "searches") if isinstance(attack, Search) else None,
    )


def select_answers(answers: pa.Table, task: Task) -> pa.Table:
    if task.splits is None:
        return answers
    splits = answers["split"].fill_null(_UNSPLIT)
    present, wanted = set(splits.unique().to_pylist()), task.splits
    # A recipe names its corpus's test sets. On a user's table, it takes whatever training left aside.
    if present <= {*TRAINING_ROLES, TEST, _UNSPLIT} and any(name.startswith("unseen-") for name in wanted):
        wanted = [TEST if TEST in present else DEV]
    chosen = answers.filter(pc.is_in(splits, pa.array([*wanted, _UNSPLIT])))
    if not len(chosen):
        raise InputError(
            f"{task.stage}.splits is {task.splits}, but the answers have only {sorted(present)}. "
            f"Name one of those, or take every answer with --set {task.stage}.splits=null."
        )
    return chosen
