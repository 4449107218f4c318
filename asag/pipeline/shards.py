"""Cutting tasks into shards, and leaving out what the run folders already hold."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asag.draws import digest
from asag.pipeline.tasks import Task
from asag.runs.answers import index_by_file
from asag.runs.folder import RunFolder
from asag.tables import Row

# Enough to keep a large pool busy. A bundle is the most work that a lost worker can waste.
_BUNDLES_OF_A_JOB = 256
_FEWEST_PASSES, _MOST_PASSES = 512, 32_768
# Past this, a bundle takes further tasks and no further answers, since tasks share the work on the originals.
_MOST_ANSWERS = 2048


class Shard(NamedTuple):
    """One task for one run, by their places. It becomes one file."""

    task: int
    run: int


@dataclass(frozen=True)
class Bundle:
    """Shards over the same answers of one stored file. For a task on whole test sets, one answer stands for its set."""

    file: str
    answer_ids: pa.Array
    shards: list[Shard]
    passes: int


class Plan(NamedTuple):
    """`begun` holds the tasks that have stored results already."""

    bundles: list[Bundle]
    begun: set[Shard]

    def passes_for(self, run: int, tasks: Sequence[Task]) -> int:
        shards = ((len(bundle.answer_ids), shard) for bundle in self.bundles for shard in bundle.shards)
        return sum(answers * tasks[shard.task].passes for answers, shard in shards if shard.run == run)


def key_of_test_set(row: Row) -> str:
    return digest(row["corpus"], row["split"])


def choose_answers(index: pa.Table, tasks: Sequence[Task]) -> list[np.ndarray]:
    """For each task, which of the answers it takes."""
    found: dict[object, np.ndarray] = {}
    for task in tasks:
        if (key := (task.answers, task.per_answer)) not in found:
            found[key] = task.answers.in_sample(index, task.stage) if task.per_answer else _one_of_each_set(index, task)
    return [found[task.answers, task.per_answer] for task in tasks]


def count_passes(tasks: Sequence[Task], chosen: Sequence[np.ndarray]) -> int:
    return sum(task.passes * int(taken.sum()) for task, taken in zip(tasks, chosen, strict=True))


def plan_bundles(runs: Sequence[RunFolder], tasks: Sequence[Task]) -> Plan:
    """The runs hold the same answers, in the same roles."""
    by_file = index_by_file(runs[0])
    index = pa.concat_tables(by_file.values())
    files = np.repeat(np.arange(len(by_file), dtype=np.int32), list(map(len, by_file.values())))
    chosen = choose_answers(index, tasks)
    budget = min(max(count_passes(tasks, chosen) // _BUNDLES_OF_A_JOB, _FEWEST_PASSES), _MOST_PASSES)

    alike: dict[tuple[str, bytes], list[Shard]] = defaultdict(list)
    begun = set()
    for number, (task, taken) in enumerate(zip(tasks, chosen, strict=True)):
        passes = max(it.passes for it in tasks if it.shares_inputs) if task.shares_inputs else task.passes
        size = len(index) if task.few_shards else min(max(budget // passes, 1), _MOST_ANSWERS)
        # Cutting before leaving out gives a resumed job the same shards, under the same names, as the job that died.
        slices = list(_slices(np.flatnonzero(taken), files, size if task.per_answer else 1))
        for place, run in enumerate(runs):
            done = _done(run, task, index, taken)
            if done.any():
                begun.add(Shard(number, place))
            for places in slices:
                if len(left := places[~done[places]]):
                    alike[task.table, left.astype(np.int32).tobytes()].append(Shard(number, place))

    bundles, names = list[Bundle](), list(by_file)
    starts = np.searchsorted(files, np.arange(len(names)))
    for (_, packed), shards in alike.items():
        places = np.frombuffer(packed, np.int32)
        file = files[places.min()]
        answer_ids = by_file[names[file]]["answer_id"].take(places - starts[file]).combine_chunks()
        bundles += _bundled(names[file], answer_ids, shards, tasks, budget)
    return Plan(bundles, begun)


def _one_of_each_set(index: pa.Table, task: Task) -> np.ndarray:
    sets = index.filter(task.answers.in_splits(index, task.stage)).group_by(["corpus", "split"])
    first = sets.aggregate([("answer_id", "min")])["answer_id_min"]
    return pc.is_in(index["answer_id"], first.combine_chunks()).to_numpy()


def _slices(places: np.ndarray, files: np.ndarray, size: int) -> Iterator[np.ndarray]:
    for in_one_file in np.split(places, np.flatnonzero(np.diff(files[places])) + 1):
        if len(in_one_file):
            yield from np.array_split(in_one_file, math.ceil(len(in_one_file) / size))


def _done(run: RunFolder, task: Task, index: pa.Table, taken: np.ndarray) -> np.ndarray:
    covers = [pa.array(receipt["covers"], pa.string()) for receipt in run.receipts(task.folder, task.prefix)]
    covered = pa.chunked_array(covers, pa.string()).combine_chunks()
    if task.per_answer:
        return pc.is_in(index["answer_id"], covered).to_numpy()
    done = np.zeros(len(index), bool)
    done[taken] = [key_of_test_set(row) in covered.to_pylist() for row in index.filter(taken).to_pylist()]
    return done


def _bundled(file: str, ids: pa.Array, shards: list[Shard], tasks: Sequence[Task], budget: int) -> Iterator[Bundle]:
    """The shards of one task stay together, so that its text work is done once for all the graders."""
    held: list[Shard] = []
    spent = 0
    for task, group in groupby(shards, key=lambda shard: shard.task):
        of_task = list(group)
        passes = len(ids) * tasks[task].passes * len(of_task)
        if held and spent + passes > budget and not tasks[task].shares_inputs:
            yield Bundle(file, ids, held, spent)
            held, spent = [], 0
        held, spent = held + of_task, spent + passes
    yield Bundle(file, ids, held, spent)
