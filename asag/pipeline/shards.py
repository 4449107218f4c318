"""Cutting tasks into shards, and leaving out what the run folder already holds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from asag.draws import digest
from asag.pipeline.tasks import Task, select_answers
from asag.runs.folder import RunFolder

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


@dataclass(frozen=True)
class Shard:
    """`covers` names the answers, or the test set, that need no more work once the shard is written."""

    task: int
    answer_ids: list[str]
    covers: list[str]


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
    least, most = _SHARD_ANSWERS[task.search or task.table]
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
