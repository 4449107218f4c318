"""manifest.json: what a run folder was made from, so that results of different makes never mix."""

import json
from collections.abc import Collection
from importlib import metadata
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

import asag
from asag.errors import InputError
from asag.grader.settings import Precision
from asag.locations import ModelLocation, without_credentials
from asag.review.notes import UNTRAINED
from asag.runs.folder import RunFolder
from asag.tables import SCHEMAS

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
_PACKAGES = ("ray", "torch", "transformers", "captum", "shap", "nltk", "textblob", "pyarrow")
_OUR_NAMES = (*SCHEMAS, "final_grades", "model", "metrics", "search", "replies", "tensorboard", "report.html")
_MOST_NAMED = 3


class ModelRecord(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """`input_settings` are how every stage of the run puts an answer before the model."""

    source: ModelLocation
    fingerprint: str
    trained: bool
    input_settings: dict[str, Any] = Field(default={}, validation_alias="reading", serialization_alias="reading")
    failed_trials: int = 0


class StageRecord(BaseModel):
    """Fingerprints of the input and the model, and the settings that shape the stage's results.

    `unfinished` describes each task that a job has begun and no job has ended, by the start of its shards' names.
    `about` holds the sentence of each attack or method, so that a report never has to import a user's code.
    """

    input: str
    model: str
    settings: dict[str, Any]
    unfinished: dict[str, str] = {}
    tables: list[str] = []
    about: dict[str, str] = {}


class Manifest(BaseModel):
    """`marked` says that `asag mark` has put grades of its own in place of the model's."""

    format_version: int = FORMAT_VERSION
    versions: dict[str, str] = {}
    settings: dict[str, Any] = {}
    precision: Precision | None = None
    model: ModelRecord | None = None
    stages: dict[str, StageRecord] = {}
    marked: bool = False

    @model_validator(mode="after")
    def _in_todays_settings(self) -> Self:
        """Says what an earlier release did in the settings that exist now."""
        train, record = self.settings.get("train", {}), self.stages.get("train")
        train.pop("calibration_twin", None)
        self.settings.get("harden", {}).pop("anchor", None)
        self.settings.get("prompt", {}).setdefault("reasons", False)
        if self.settings.get("study") == "exasag":
            self.settings.get("explain", {}).setdefault("rationale", "exasag")
        if record and "train.robust" not in record.settings:
            record.settings["train.robust"] = train["robust"] = False
        held_none_out = record and record.settings.pop("train.calibration_twin", False)
        # Its stored trials have trained on the answers that the rest of this training would calibrate on.
        if record and held_none_out and not (self.model or record.settings["harden.enabled"]):
            record.settings["train.calibration_share"] = train["calibration_share"] = 0.0
        return self

    @property
    def is_grading(self) -> bool:
        """A job has begun to grade, and none has ended it."""
        return "grade" in self.stages and bool(self.stages["grade"].unfinished)

    @property
    def caveats(self) -> list[str]:
        """What a reader of this run's figures must be told."""
        return self.caveats_of(self.stages)

    def caveats_of(self, stages: Collection[str]) -> list[str]:
        """For a reader of what these stages made, whom unfinished work of the others does not concern."""
        untrained = UNTRAINED if self.model and not (self.model.trained or self.marked) else None
        return [caveat for caveat in (self._note_of(stages), untrained) if caveat]

    @property
    def note(self) -> str | None:
        return self._note_of(self.stages)

    def _note_of(self, stages: Collection[str]) -> str | None:
        failed = self.model.failed_trials if self.model else 0
        failures = (
            f"{failed} of the search's trials failed, and the grader was chosen from the rest." if failed else None
        )
        return " ".join(filter(None, [self.settings.get("note"), failures, self._unfinished_note(stages)])) or None

    def _unfinished_note(self, stages: Collection[str]) -> str | None:
        left = ["train"] if "train" in self.stages and self.model is None else []
        left += sorted({task for name in self.stages.keys() & stages for task in self.stages[name].unfinished.values()})
        if not left:
            return None
        named = ", ".join(left[:_MOST_NAMED])
        if len(left) > _MOST_NAMED:
            named += f" and {len(left) - _MOST_NAMED} more"
        return f"This run is incomplete: a job was stopped or is still at work ({named}). The same command finishes it."

    def save(self, run: RunFolder) -> None:
        self.versions = {"asag": asag.__version__} | {name: metadata.version(name) for name in _PACKAGES}
        self.settings["precision"] = self.precision or self.settings["precision"]
        run.write_bytes(MANIFEST, without_credentials(self.model_dump_json(indent=2)).encode())


def read_manifest(run: RunFolder) -> Manifest:
    if not run.exists(MANIFEST):
        raise InputError(f"{run} is not a run folder: it has no {MANIFEST}.")
    try:
        # An earlier release may have stored a key with the word list.
        stored = json.loads(without_credentials(run.read_bytes(MANIFEST).decode()))
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{run} has format version {stored['format_version']}, and this asag reads up to {FORMAT_VERSION}. "
                "Upgrade asag."
            )
        return Manifest.model_validate(stored)
    except InputError:
        raise
    except (ValidationError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{run}/{MANIFEST} is damaged, or was not written by asag.") from error


def graded_manifest(run: RunFolder) -> Manifest:
    manifest = read_manifest(run)
    if not (manifest.marked or run.files("grades")):
        raise InputError(f"{run} holds no grades. Run `asag grade` first.")
    return manifest


def read_or_start_manifest(run: RunFolder) -> Manifest:
    if run.exists(MANIFEST):
        return read_manifest(run)
    if run.filesystem.get_file_info(run.root).is_file:
        raise InputError(f"{run} is a file. Give a folder with --out.")
    for name in _OUR_NAMES:
        if run.exists(name):
            raise InputError(f"{run} is not a run folder, and asag would write over its {name}. Give another --out.")
    return Manifest()
