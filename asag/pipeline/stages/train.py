"""The train stage: search, harden, calibrate, and leave the grader in the run folder."""

from asag.engine.train.calibrating import calibrate_model
from asag.engine.train.hardening import harden
from asag.engine.train.search import SearchOutcome, search
from asag.engine.train.trial_store import SEARCH
from asag.grader.cross_encoder import checkpoint
from asag.locations import without_credentials
from asag.pipeline.request import Request
from asag.progress import Progress
from asag.recipe import Recipe
from asag.runs.folder import RunFolder
from asag.runs.manifest import ModelRecord
from asag.runs.models import MODEL, holds_model, local_model, store_model
from asag.tables import DEV
from asag.training.role_record import remember_roles

_BASE_MODEL = f"{SEARCH}/base"
_OUTCOME = f"{SEARCH}/outcome.json"
_FEW_DEV_ANSWERS = 50


def train_grader(run: RunFolder, request: Request, recipe: Recipe, progress: Progress, on_cluster: bool) -> ModelRecord:
    """Takes up whatever an earlier job left under `search/`. `recipe` has the run's precision."""
    if not holds_model(run, _BASE_MODEL):
        store_model(request.model, run, _BASE_MODEL)
    assert request.roles is not None
    if (dev := request.roles["role"].to_pylist().count(DEV)) < _FEW_DEV_ANSWERS:
        progress.say(f"The dev set has only {dev} of the answers, so its figures say little about the grader.")
    best, failed_trials = _BASE_MODEL, 0
    if request.searches:
        if not run.exists(_OUTCOME):
            progress.say(f"Training {without_credentials(recipe.model)} in {recipe.precision}.")
            run.write_json(_OUTCOME, search(run, _BASE_MODEL, recipe, request.scale, progress, on_cluster))
        best, failed_trials = SearchOutcome(*run.read_json(_OUTCOME))
    if recipe.harden.enabled:
        progress.say(f"Hardening against {', '.join(recipe.harden.attacks)}.")
        best = harden(run, best, recipe, progress, on_cluster)
    calibration = calibrate_model(run, best, recipe, earlier=request.calibration)
    with local_model(run, best) as folder:
        calibration.save(folder)
        remember_roles(folder, request.answers, request.roles, earlier=request.model)
        store_model(folder, run, MODEL)
        return ModelRecord(
            source=recipe.model,
            fingerprint=checkpoint.fingerprint(folder),
            trained=True,
            reading=checkpoint.stored_settings(checkpoint.load_config(folder, recipe.trust_remote_code)),
            failed_trials=failed_trials,
        )
