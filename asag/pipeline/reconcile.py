"""Bringing a run folder in line with a request: keeping what still holds, and refusing to mix in what does not."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from asag.errors import InputError
from asag.grader.settings import INPUT_SETTINGS
from asag.pipeline.request import Request
from asag.pipeline.shards import Shard
from asag.pipeline.tasks import Task
from asag.runs.answers import append_answers, compare_answers, fingerprint_answers
from asag.runs.folder import RunFolder
from asag.runs.manifest import Manifest, StageRecord, differences
from asag.runs.models import MODEL

OUTPUTS = {
    "train": (MODEL, "roles", "trials", "rounds", "scale", "search"),
    "grade": ("grades", "thresholds", "errors/stage=grade"),
    "explain": ("attributions", "omissions", "errors/stage=explain"),
    "attack": ("attacks", "errors/stage=attack"),
}
SUMMARIES = ("metrics", "report.html")
_USE_THE_MODEL = {"grade", "explain", "attack"}
_SEARCH_MECHANICS = {"enabled", "workers", "time_budget"}


def reconcile(
    run: RunFolder, manifest: Manifest, request: Request, overwrite: bool, check_cluster: Callable[[], object]
) -> None:
    """Discards nothing unless the whole request can go ahead, on this cluster too."""
    stale = set(request.stages) if overwrite else set()
    changes = compare_answers(run, request.answers)
    conflicts = [changes.conflict] if changes.conflict else []
    if changes.conflict:
        stale |= _USE_THE_MODEL
    if conflict := _model_conflict(run, manifest, request):
        conflicts.append(conflict)
        stale |= set(OUTPUTS)
    if manifest.precision and request.recipe.precision not in ("auto", manifest.precision):
        conflicts.append(f"precision was {manifest.precision!r} and is now {request.recipe.precision!r}")
        stale |= _USE_THE_MODEL
    for stage in request.stages:
        if stage in manifest.stages:
            conflicts += differences(manifest.stages[stage].settings, _stage_settings(request, stage))
    if _training_answers_changed(manifest, request):
        conflicts.append("the graded answers to train on have changed")
    if manifest.model and "train" not in request.stages:
        reading = differences(manifest.model.reading, request.grader.input_settings)
        conflicts += reading
        stale |= _USE_THE_MODEL if reading else set()
    if conflicts and not overwrite:
        raise InputError(
            f"{run} was made differently: {'; '.join(dict.fromkeys(conflicts))}. "
            "Give a new --out, or --overwrite to discard what differs and redo it."
        )

    if stale & set(manifest.stages):
        check_cluster()
    manifest.settings = _settings_after(manifest, request)
    if "train" in stale:
        stale |= set(OUTPUTS)
        manifest.model = None
    if stale >= _USE_THE_MODEL:
        manifest.precision = None
    _discard(run, manifest, stale)
    manifest.save(run)
    if changes.conflict:
        run.remove("answers")
    append_answers(run, request.answers if changes.conflict else changes.added)


def record_stages(run: RunFolder, manifest: Manifest, request: Request, stages: set[str]) -> None:
    """Is called before a stage writes anything, so that no shard is ever without its record."""
    for stage in stages:
        trains = stage == "train"
        manifest.stages[stage] = StageRecord(
            input=_training_fingerprint(request) if trains else fingerprint_answers(request.answers),
            model=request.model_fingerprint if trains or not manifest.model else manifest.model.fingerprint,
            settings=_stage_settings(request, stage),
            unfinished=manifest.stages[stage].unfinished if stage in manifest.stages else {},
        )
    manifest.save(run)


def record_unfinished(run: RunFolder, manifest: Manifest, tasks: Sequence[Task], left: Sequence[Shard]) -> None:
    """What an earlier job left of other tasks stays on record."""
    before, pending = manifest.model_copy(deep=True), {shard.task for shard in left}
    for index, task in enumerate(tasks):
        key = f"{task.folder}/{task.prefix}"
        if index in pending:
            manifest.stages[task.stage].unfinished[key] = task.name or task.table
        elif task.stage in manifest.stages:
            manifest.stages[task.stage].unfinished.pop(key, None)
    if manifest != before:
        manifest.save(run)


def _settings_after(manifest: Manifest, request: Request) -> dict[str, Any]:
    """What other stages were run with still describes their results, and a note on the answers still holds."""
    settings = request.recipe.model_dump(mode="json")
    others = [stage for stage in manifest.stages if stage in settings and stage not in request.stages]
    others += ["harden"] * ("train" in others) + ["review"] * (
        "grade" in manifest.stages and "grade" not in request.stages
    )
    blanks = [key for key in ("title", "note") if not settings[key]]
    return settings | {key: manifest.settings[key] for key in (*others, *blanks) if key in manifest.settings}


def _discard(run: RunFolder, manifest: Manifest, stages: set[str]) -> None:
    if "train" in stages:
        # From here on, a job that dies leaves no claim to a model that is half removed.
        manifest.save(run)
    for stage in stages:
        for name in (*SUMMARIES, *OUTPUTS[stage]):
            run.remove(name)
        manifest.stages.pop(stage, None)


def _model_conflict(run: RunFolder, manifest: Manifest, request: Request) -> str | None:
    training, held = manifest.stages.get("train"), manifest.model
    given = request.model_fingerprint
    if "train" in request.stages:
        if held and held.fingerprint == given and request.model.resolve() == Path(run.path(MODEL)).resolve():
            raise InputError(f"Training would replace the model that it starts from, in {run}. Give a new --out.")
        if training:
            return None if training.model == given else f"it was trained from another model than {request.recipe.model}"
        return f"it holds results of {held.source}, without this training" if held else None
    if held is None:
        return "its training has not finished" if training else None
    if held.fingerprint == given:
        return None
    if training:
        raise InputError(f"{run} holds a grader that was trained there. For {request.recipe.model}, give a new --out.")
    return f"its model was {held.source}, and {request.recipe.model} differs from it"


def _training_answers_changed(manifest: Manifest, request: Request) -> bool:
    """Late answers do not undo a finished training, unless training is all that was asked for."""
    if "train" not in request.stages or "train" not in manifest.stages:
        return False
    matters = manifest.model is None or request.stages == ["train"]
    return matters and manifest.stages["train"].input != _training_fingerprint(request)


def _training_fingerprint(request: Request) -> str:
    assert request.roles is not None
    used = pc.is_in(request.answers["answer_id"], request.roles["answer_id"].combine_chunks())
    return fingerprint_answers(request.answers.filter(used))


def _stage_settings(request: Request, stage: str) -> dict[str, Any]:
    """The settings that change a stage's rows. Those that only add rows, or name a variant, are not among them."""
    recipe = request.recipe.model_dump(mode="json")
    if stage == "train":
        own = {f"train.{key}": value for key, value in recipe["train"].items() if key not in _SEARCH_MECHANICS}
        # With hardening off, its other settings shape nothing.
        hardening = recipe["harden"] if recipe["harden"]["enabled"] else {"enabled": False}
        own |= {f"harden.{key}": value for key, value in hardening.items()}
        own |= {} if request.scale.is_two_way else {"the scale": request.scale.model_dump(mode="json")}
        return own | {key: recipe[key] for key in INPUT_SETTINGS}
    section = "review" if stage == "grade" else "text"
    settings = {f"{section}.{key}": value for key, value in recipe[section].items()}
    if stage == "explain":
        settings |= {f"explain.{key}": recipe["explain"][key] for key in request.recipe.explain.SHAPE_EVERY_ROW}
    return settings
