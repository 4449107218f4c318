"""Getting every result that can be had from a shard in which something fails."""

from collections.abc import Callable

import pyarrow as pa
import torch

from asag.engine.cluster.failures import last_line
from asag.errors import InputError
from asag.grader import Grader

Salvaged = tuple[list[pa.Table], dict[str | None, str]]

# Hardly two answers fit in this many tokens, so a smaller budget would split nothing more.
_SMALLEST_BUDGET = 16


def salvage(
    compute: Callable[[pa.Table], pa.Table], answers: pa.Table, grader: Grader, divisible: bool = True
) -> Salvaged:
    """The results, and why each answer without one failed. Answers that are not `divisible` fail as one, with no id.

    Running out of memory first halves the token budget. Past that, and for any other error, the answers are halved.
    """
    budget, waiting = grader.batch_tokens, [answers]
    results, failures = [], {}
    while waiting:
        part = waiting.pop()
        try:
            results.append(compute(part))
        except InputError:
            raise
        except Exception as error:
            # A GPU that has failed stays failed for this process, through no fault of the answers.
            if isinstance(error, torch.AcceleratorError) and not _is_out_of_memory(error):
                raise
            if _is_out_of_memory(error) and grader.batch_tokens > _SMALLEST_BUDGET:
                grader.batch_tokens //= 2
                waiting.append(part)
            elif divisible and len(part) > 1:
                waiting += [part[len(part) // 2 :], part[: len(part) // 2]]
            else:
                answer_id = part["answer_id"][0].as_py() if divisible else None
                failures[answer_id] = f"{type(error).__name__}: {last_line(error)}"
    grader.batch_tokens = budget
    return results, failures


def _is_out_of_memory(error: Exception) -> bool:
    """Torch's CPU allocator raises a plain RuntimeError, so only its words tell."""
    return isinstance(error, MemoryError) or any(it in str(error) for it in ("out of memory", "can't allocate memory"))
