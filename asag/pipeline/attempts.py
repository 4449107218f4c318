"""Finding the answer that kills its worker, as one does when the kernel ends a process for its memory.

A dead process reports nothing, so a worker notes in the run folder what it is about to do.
"""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from asag.pipeline.isolation import Salvaged
from asag.runs.folder import RunFolder

ATTEMPTS = ".attempts"
# A worker may be lost for reasons of its own, so a shard is only suspected once it has outlived two.
_PLAIN_STARTS = 2
_KILLED = "The worker died on this answer, perhaps for lack of memory."


def despite_deaths(run: RunFolder, shard: str, answers: pa.Table, work: Callable[[pa.Table], Salvaged]) -> Salvaged:
    """A suspected shard is worked through one answer at a time, without those that were in hand at a death."""
    name = f"{ATTEMPTS}/{shard}.json"
    before: dict[str, Any] = run.read_json(name) if run.exists(name) else {"starts": 0, "suspects": []}
    note = before | {"starts": before["starts"] + 1}
    run.write_json(name, note)
    if note["starts"] <= _PLAIN_STARTS:
        return work(answers)
    parts: list[pa.Table] = []
    failures: dict[str | None, str] = dict.fromkeys(before["suspects"], _KILLED)
    for index, answer_id in enumerate(answers["answer_id"].to_pylist()):
        if answer_id not in failures:
            run.write_json(name, note | {"suspects": [*before["suspects"], answer_id]})
            done, failed = work(answers.slice(index, 1))
            parts += done
            failures |= failed
    run.write_json(name, note)
    return parts, failures
