"""What the frozen grader makes of each answer. It is the only costly step, so a run keeps it."""

import json
import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asag.draws import digest
from asag.errors import GraderError
from asag.grader.interface import ScoringGrader
from asag.review.safeguards import with_truncation
from asag.review.unreadable import UNREADABLE, is_unreadable
from asag.runs.folder import RunFolder
from asag.tables import STATES, Row

HEAD = Path(__file__).with_name("head.json")
NOT_READ_YET = "not-read-yet"
_ROWS_IN_A_FILE = 128


@dataclass(frozen=True)
class Impressions:
    """`outputs` and `states` are the grader's, with a row for each answer. `space` is its `state_space`.

    Where the grader gave no grade, as when an endpoint refused, the outputs are NaN and the answer is `unreadable`.
    An answer that is still `waiting` for the grader has zeros.
    """

    outputs: np.ndarray
    states: np.ndarray
    truncated: np.ndarray
    unreadable: np.ndarray
    waiting: np.ndarray
    space: str

    def take(self, places: slice) -> "Impressions":
        return replace(self, **{name: it[places] for name, it in vars(self).items() if name != "space"})

    def with_reasons(self, safeguards: Sequence[list[str]]) -> list[list[str]]:
        """Each answer's reasons for review, with those that depend on the grader."""
        found = zip(safeguards, self.unreadable.tolist(), self.waiting.tolist(), self.truncated, strict=True)
        return [
            with_truncation([UNREADABLE] * unreadable + [NOT_READ_YET] * waits + others, cut)
            for others, unreadable, waits, cut in found
        ]

    def log_odds(self) -> np.ndarray:
        """The light model was never trained to grade, so a head that comes with asag reads its states."""
        head = json.loads(HEAD.read_text())
        if head["space"] != self.space:
            return np.nan_to_num(self.outputs[:, 0])
        return np.where(self.waiting, 0, self.states @ np.array(head["weights"]) + head["bias"])


def impressions_of(grader: ScoringGrader, rows: Sequence[Row]) -> Impressions:
    prepared = grader.encoder.prepare(rows)
    inputs, truncated = [answer.input for answer in prepared], np.array([answer.truncated for answer in prepared])
    states = grader.states(inputs)
    outputs = _outputs(grader, inputs)
    unreadable = np.isnan(outputs[:, 0]) | [is_unreadable(row["answer"], grader.encoder) for row in rows]
    return Impressions(outputs, states, truncated, unreadable, np.zeros(len(rows), bool), grader.state_space)


def _outputs(grader: ScoringGrader, inputs: Sequence[Hashable]) -> np.ndarray:
    try:
        return grader.outputs(inputs, [True] * len(inputs))
    except GraderError:
        if len(inputs) == 1:
            return np.full((1, 1 + len(grader.scale.classes)), np.nan)
        return np.concatenate([_outputs(grader, [item]) for item in inputs])


class StoredImpressions:
    """By each answer's text and context, so that a revised reference or a late answer leaves the others as they are.

    `model` stands for the grader and its input settings. One thread may add while another reads.
    """

    def __init__(self, run: RunFolder, model: str) -> None:
        self._run, self._model, self._lock = run, model, threading.Lock()
        self._table = run.dataset("states").to_table()
        self._places = {name: place for place, name in enumerate(self._table["input"].to_pylist())}
        self._saved = len(self._table)

    def lacking(self, rows: Sequence[Row]) -> list[Row]:
        return list({name: row for row in rows if (name := self._name(row)) not in self._places}.values())

    def add(self, rows: Sequence[Row], found: Impressions) -> None:
        """The last few wait for `save`."""
        names = list(map(self._name, rows))
        columns = [names, [found.space] * len(rows), found.truncated, found.outputs.tolist(), list(found.states)]
        with self._lock:
            self._places |= {name: place for place, name in enumerate(names, len(self._table))}
            self._table = pa.concat_tables([self._table, pa.table([*columns, found.unreadable], schema=STATES)])
        if len(self._table) - self._saved >= _ROWS_IN_A_FILE:
            self.save()

    def save(self) -> None:
        if len(new := self._table.slice(self._saved)):
            # Named by its rows, since an export may be reading beside the page.
            self._run.write_table(f"states/{digest(new['input'].to_pylist())}.parquet", new)
            self._saved += len(new)

    def read(self, rows: Sequence[Row], outputs: int = 0) -> Impressions:
        """`outputs` is how many the grader gives, which matters while none of the rows has been read."""
        with self._lock:
            self._table = self._table.combine_chunks()
            places = np.array([self._places.get(self._name(row), -1) for row in rows])
            found = self._table.take(places[places >= 0]).combine_chunks()

        def filled(name: str, width: int) -> np.ndarray:
            known = pc.list_flatten(found[name]).to_numpy()
            values = np.zeros((len(rows), len(known) // len(found) if len(found) else width), known.dtype)
            values[places >= 0] = known.reshape(len(found), values.shape[1])
            return values

        flags = np.zeros((2, len(rows)), bool)
        flags[:, places >= 0] = [np.array(found[name].to_pylist(), bool) for name in ("truncated", "unreadable")]
        space = found["space"][0].as_py() if len(found) else ""
        return Impressions(filled("outputs", outputs), filled("state", 0), flags[0], flags[1], places < 0, space)

    def _name(self, row: Row) -> str:
        return digest(self._model, row["question_id"], row["question"], row["references"], row["answer"])
