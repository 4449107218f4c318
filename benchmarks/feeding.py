"""What the model's actor does besides arithmetic, which is the time that a GPU would wait for it. Needs no GPU."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import asag
from asag.data.peers import Peers
from asag.grader.cross_encoder.model import CrossEncoder
from asag.pipeline.stages import STAGES
from asag.recipe import Recipe
from benchmarks.bench import Bench, Figures
from benchmarks.scale import save_tiny_model

# The stage, its settings, and the answers in a block.
_JOBS: dict[str, tuple[str, dict[str, Any], int]] = {
    "grading": ("grade", {}, 2048),
    "sweep": ("attack", {"attack.attacks": ["shuffle", "append-other-answer"], "attack.explained_answers": 0}, 2048),
    "ig": ("explain", {"explain.methods": ["ig"], "explain.omissions": False}, 320),
    "shap": ("explain", {"explain.methods": ["shap"], "explain.omissions": False}, 320),
}
_BLOCKS, _BATCH_TOKENS_OF_A_GPU = 3, 65_536
# Each makes the host wait for all that a GPU has queued.
_WAITS = {"cpu", "item", "tolist", "nonzero", "__bool__", "__int__", "__float__"}


@dataclass
class _Spent:
    """In seconds of this thread, so that other processes add nothing."""

    whole: float = 0.0
    tensor_work: float = 0.0
    batches: int = 0
    waits: int = 0
    in_pass: bool = False

    @property
    def outside(self) -> float:
        return self.whole - self.tensor_work


class _Clock(TorchFunctionMode):
    """Times torch's calls between the passes, the backward pass among them. Its own cost counts against us."""

    def __init__(self, spent: _Spent) -> None:
        super().__init__()
        self._spent = spent

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self._spent.waits += getattr(function, "__name__", "") in _WAITS
        started = time.thread_time()
        result = function(*args, **kwargs or {})
        self._spent.tensor_work += 0 if self._spent.in_pass else time.thread_time() - started
        return result


class _Launches(TorchDispatchMode):
    """Counts the operations that compute, of the passes too. A GPU launches about one kernel for each."""

    count = 0

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count += not operation.is_view
        return operation(*args, **kwargs or {})


def feeding(bench: Bench) -> Figures:
    """On a tiny model with the real tokenizer, in a GPU's batches. A sweep's figures are for each of its rows.

    The figures are of an actor's third block. Its first also pays for what it keeps, such as SHAP's coalitions.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder = save_tiny_model(bench.folder, Path(scratch, "model"))
        grader = asag.load_grader(folder, "cpu", precision="float32", batch_tokens=_BATCH_TOKENS_OF_A_GPU)
    assert isinstance(grader, CrossEncoder)
    answers = bench.sample(bench.semeval, _BLOCKS * sum(size for *_, size in _JOBS.values()) + 100)
    figures = []
    for job, (stage, values, size) in _JOBS.items():
        _figures(grader, stage, values, bench.short[:1])
        blocks = []
        for _ in range(_BLOCKS):
            # Each block has answers of its own, so that it finds none of them in a cache.
            block, answers = answers[: bench.size(size)], answers[bench.size(size) :]
            blocks.append(_figures(grader, stage, values, block))
        figures.append({"job": job} | blocks[-1] | {"actor_ms_each_in_its_first_block": blocks[0]["actor_ms_each"]})
    return figures


def _figures(grader: CrossEncoder, stage: str, values: dict[str, Any], answers: pa.Table) -> dict[str, Any]:
    plan = STAGES[stage].tasks
    assert plan
    tasks, peers = plan(Recipe().with_values(values), grader.abilities), Peers(answers, grader.scale)
    text, actor, launches, encoded, rows = _Spent(), _Spent(), _Launches(), [], 0
    grader.forget()
    for steps in (task.steps for task in tasks):
        with _measured(grader, text):
            encoded.append(steps.encode(grader, steps.prepare(grader, answers, peers), peers))
        with _measured(grader, actor):
            scored = steps.model(grader, encoded[-1], peers)
        with _measured(grader, text):
            rows += len(steps.finish(grader, scored, peers))
    grader.forget()
    with launches:
        for task, table in zip(tasks, encoded, strict=True):
            task.steps.model(grader, table, peers)
    return {
        "rows": rows,
        "actor_ms_each": 1000 * actor.outside / rows,
        "with_text_work_ms_each": 1000 * (actor.outside + text.outside) / rows,
        "batches": actor.batches,
        "launches_a_batch": launches.count / actor.batches,
        "waits_a_batch": actor.waits / actor.batches,
    }


@contextmanager
def _measured(grader: CrossEncoder, spent: _Spent) -> Iterator[None]:
    def passing(begins: bool) -> Callable[..., None]:
        def note(*_: Any) -> None:
            spent.tensor_work += -time.thread_time() if begins else time.thread_time()
            spent.in_pass, spent.batches = begins, spent.batches + begins

        return note

    threads, network = torch.get_num_threads(), grader.network
    torch.set_num_threads(1)
    with network.register_forward_pre_hook(passing(True)), network.register_forward_hook(passing(False)), _Clock(spent):
        started = time.thread_time()
        yield
        spent.whole += time.thread_time() - started
    torch.set_num_threads(threads)
