"""What a trial keeps in the run folder after each epoch, so that a new worker or a new job takes up from there."""

import io
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from pydantic import BaseModel

from asag.runs.folder import RunFolder
from asag.runs.models import store_model

if TYPE_CHECKING:
    from asag.grader.cross_encoder.model import CrossEncoder

SEARCH = "search"


class TrialRecord(BaseModel):
    """`reports` hold each epoch's figures, and under `model` the place of its weights if they were the best so far.

    A trial `needs_whole_gpu` once it has run out of memory on a shared one.
    """

    values: dict[str, Any] = {}
    reports: list[dict[str, Any]] = []
    finished: bool = False
    failure: str | None = None
    needs_whole_gpu: bool = False


def stored_trials(run: RunFolder) -> list[TrialRecord]:
    return [TrialRecord.model_validate(run.read_json(it)) for it in run.files(SEARCH) if it.endswith("/record.json")]


@dataclass(frozen=True)
class TrialStore:
    run: RunFolder
    name: str

    def read(self) -> TrialRecord:
        record = self._path("record.json")
        return TrialRecord.model_validate(self.run.read_json(record)) if self.run.exists(record) else TrialRecord()

    def read_state(self, record: TrialRecord) -> dict[str, Any]:
        content = self.run.read_bytes(self._state(len(record.reports)))
        return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)

    def model(self, report: int) -> str:
        return self._path(f"model-{report}")

    def write_model(self, grader: "CrossEncoder", name: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            grader.save(Path(folder))
            store_model(Path(folder), self.run, name)

    def write(self, record: TrialRecord, state: dict[str, Any] | None = None) -> None:
        """The record goes after what it points to, and what it no longer points to is removed last."""
        count = len(record.reports)
        if state is not None:
            buffer = io.BytesIO()
            torch.save(state, buffer)
            self.run.write_bytes(self._state(count), buffer.getbuffer())
        self.run.write_json(self._path("record.json"), record.model_dump())
        self.run.remove(self._state(count - 1))

    def _state(self, reports: int) -> str:
        return self._path(f"state-{reports}.pt")

    def _path(self, file: str) -> str:
        return f"{SEARCH}/{self.name}/{file}"
