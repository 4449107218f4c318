"""What the frozen grader makes of each answer. It is the only costly step, so a run keeps it."""

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from asag.draws import digest
from asag.errors import GraderError
from asag.grader.interface import ScoringGrader
from asag.review.safeguards import with_truncation
from asag.review.unreadable import UNREADABLE, is_unreadable
from asag.runs.folder import RunFolder
from asag.tables import STATES, Row

HEAD = Path(__file__).with_name("head.json")
_ROWS_IN_A_PART = 128


@dataclass(frozen=True)
class Impressions:
    """`outputs` and `states` are the grader's, with a row for each answer. `space` is its `state_space`.

    Where the grader gave no grade, as when an endpoint refused, the outputs are NaN and the answer is `unreadable`.
    """

    outputs: np.ndarray
    states: np.ndarray
    truncated: np.ndarray
    space: str
    unreadable: np.ndarray

    def take(self, places: slice) -> "Impressions":
        return Impressions(
            self.outputs[places], self.states[places], self.truncated[places], self.space, self.unreadable[places]
        )

    def with_reasons(self, safeguards: Sequence[list[str]]) -> list[list[str]]:
        """Each answer's reasons for review, with those that depend on the grader."""
        found = zip(safeguards, self.unreadable.tolist(), self.truncated, strict=True)
        return [with_truncation([UNREADABLE] * unreadable + others, cut) for others, unreadable, cut in found]

    def log_odds(self) -> np.ndarray:
        """The default model was never trained to grade, so a head that comes with asag reads its states."""
        head = json.loads(HEAD.read_text())
        if head["space"] != self.space:
            return np.nan_to_num(self.outputs[:, 0])
        return self.states @ np.array(head["weights"]) + head["bias"]


def impressions_of(grader: ScoringGrader, rows: Sequence[Row]) -> Impressions:
    prepared = grader.encoder.prepare(rows)
    inputs, truncated = [answer.input for answer in prepared], np.array([answer.truncated for answer in prepared])
    states = grader.states(inputs)
    outputs = _outputs(grader, inputs)
    unreadable = np.isnan(outputs[:, 0]) | [is_unreadable(row["answer"], grader.encoder) for row in rows]
    return Impressions(outputs, states, truncated, grader.state_space, unreadable)


def _outputs(grader: ScoringGrader, inputs: Sequence[Hashable]) -> np.ndarray:
    try:
        return grader.outputs(inputs, [True] * len(inputs))
    except GraderError:
        if len(inputs) == 1:
            return np.full((1, 1 + len(grader.scale.classes)), np.nan)
        return np.concatenate([_outputs(grader, [item]) for item in inputs])


class StoredImpressions:
    """By each answer's text and context, so that a revised reference or a late answer leaves the others as they are.

    `model` stands for the grader and its input settings.
    """

    def __init__(self, run: RunFolder, model: str) -> None:
        self._run, self._model = run, model
        self._table = run.dataset("states").to_table()
        self._places = {name: place for place, name in enumerate(self._table["input"].to_pylist())}

    def lacking(self, rows: Sequence[Row]) -> list[Row]:
        return list({name: row for row in rows if (name := self._name(row)) not in self._places}.values())

    def add(self, grader: ScoringGrader, rows: Sequence[Row], advance: Callable[[int], None]) -> None:
        for start in range(0, len(rows), _ROWS_IN_A_PART):
            part = rows[start : start + _ROWS_IN_A_PART]
            found = impressions_of(grader, part)
            columns = [list(map(self._name, part)), [found.space] * len(part), found.truncated, found.outputs.tolist()]
            table = pa.table([*columns, list(found.states), found.unreadable], schema=STATES)
            self._run.write_table(self._run.next_part("states"), table)
            self._places |= {self._name(row): place for place, row in enumerate(part, len(self._table))}
            self._table = pa.concat_tables([self._table, table])
            advance(len(part))

    def read(self, rows: Sequence[Row]) -> Impressions:
        self._table = self._table.combine_chunks()
        found = self._table.take([self._places[self._name(row)] for row in rows]).combine_chunks()
        outputs, states = (
            found[name].chunk(0).flatten().to_numpy().reshape(len(rows), -1) for name in ("outputs", "state")
        )
        truncated, unreadable = (np.array(found[name].to_pylist(), bool) for name in ("truncated", "unreadable"))
        return Impressions(outputs, states, truncated, found["space"][0].as_py(), unreadable)

    def _name(self, row: Row) -> str:
        return digest(self._model, row["question_id"], row["question"], row["references"], row["answer"])
