"""Whether and on what a job trains, and the training itself: search, harden, calibrate, and store the grader."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from asag.errors import InputError
from asag.grader.calibration import read_calibration
from asag.grader.interface import Ability, GraderSource, require
from asag.grader.kinds import find_grader
from asag.grader.model_files import count_weights
from asag.grader.settings import GraderSettings
from asag.locations import without_credentials
from asag.progress import Progress
from asag.recipe import Recipe
from asag.runs.answers import with_roles
from asag.runs.folder import RunFolder
from asag.runs.manifest import ModelRecord
from asag.runs.models import MODEL, holds_model, local_model, store_model
from asag.scale import Scale, usual_step
from asag.tables import DEV, Row
from asag.text import require_text_tools
from asag.training.folds import assign_folds
from asag.training.own_drills import training_attacks
from asag.training.role_record import recall_roles, remember_roles
from asag.training.roles import assign_roles, trainable_rows
from asag.training.settings import Range, TrainSettings, TrialSettings, search_space

if TYPE_CHECKING:
    from asag.grader.cross_encoder.source import CrossEncoderSource

_FEW_DEV_ANSWERS, _FEWEST_TO_FINE_TUNE = 50, 1000


@dataclass(frozen=True)
class Training:
    """Unless it `fine_tunes`, it only hardens. `answers` are those that have one of the `roles`.

    `folds` gives each answer's fold, in a cross-validation. If it `keeps_head`, it trains only a default grader's head.
    """

    start: "CrossEncoderSource"
    fine_tunes: bool
    scale: Scale
    roles: pa.Table
    answers: pa.Table
    folds: dict[str, int]
    keeps_head: bool


def plan_training(recipe: Recipe, stages: Sequence[str], model: GraderSource, answers: ds.Dataset) -> Training | None:
    fine_tunes, hardens = _what_to_train(recipe, stages, model, answers)
    if not (fine_tunes or hardens):
        return None
    require(model.abilities, Ability.TRAINS, "Hardening" if hardens else "Training")
    from asag.grader.cross_encoder.checkpoint import fitted_head, require_layers
    from asag.grader.cross_encoder.source import CrossEncoderSource

    assert isinstance(model, CrossEncoderSource)
    table = answers.to_table()
    scale = _scale_to_train(model.scale, recipe, table) if fine_tunes else scale_to_grade(model.scale, recipe)
    table = scale.labelled_by_score(table) if scale.scored else table
    if hardens:
        if not scale.is_two_way:
            raise InputError(
                "Hardening works only on a grader of correct and incorrect, not on scores or other labels."
            )
        training_attacks(recipe.harden.attacks, recipe.text.language)
    if hardens or recipe.train.robust:
        require_text_tools(recipe.text)
    search_space(recipe.train, recipe.grader_values)
    for max_tokens in _extremes(recipe.max_tokens):
        model.resolve(GraderSettings(max_tokens=max_tokens))
    for frozen in _extremes(recipe.train.frozen_layers):
        require_layers(model.config, frozen)
    if "mlflow" in recipe.train.track and not find_spec("mlflow"):
        raise InputError("train.track names mlflow, which is not installed. Run: pip install mlflow")
    earlier = recall_roles(model.folder, table, despite_new_ids=True)
    if earlier and fine_tunes and recipe.train.folds:
        raise InputError("The model was trained on some of these answers, so no fold would be unseen. Name another.")
    roles = assign_roles(table, recipe.train, earlier, scale)
    used = table.filter(pc.is_in(table["answer_id"], roles["answer_id"].combine_chunks()))
    folds = assign_folds(with_roles(used, roles), recipe.train) if fine_tunes else {}
    keeps_head = bool(fitted_head(model.config)) and suits_a_head(recipe)
    return Training(model, fine_tunes, scale, roles, used, folds, keeps_head)


def may_train(recipe: Recipe, stages: Sequence[str]) -> bool:
    return _only_trains(stages) or ("train" in stages and recipe.train.enabled is not False)


def would_fine_tune(recipe: Recipe, stages: Sequence[str], answers: ds.Dataset) -> bool:
    """Whether an untrained model would be trained."""
    is_asked_for = _only_trains(stages) or recipe.train.enabled is True
    return may_train(recipe, stages) and (is_asked_for or bool(_trainable(answers)))


def is_for_a_head(recipe: Recipe, answers: ds.Dataset) -> bool:
    """Whether a training that names no model fits the default grader's head, in place of the small model."""
    return suits_a_head(recipe) and not recipe.harden.enabled and len(_trainable(answers)) < _FEWEST_TO_FINE_TUNE


def suits_a_head(recipe: Recipe) -> bool:
    """It asks for nothing that only fine-tuning gives."""
    train, usual = recipe.train, TrainSettings()
    changed = any(getattr(train, it) != getattr(usual, it) for it in TrialSettings.model_fields if it != "seed")
    return not (changed or recipe.data.labels or train.target == "score") and recipe.inputs in (None, "reference")


def _only_trains(stages: Sequence[str]) -> bool:
    return list(stages) in (["train"], ["harden"])


def _trainable(answers: ds.Dataset) -> list[Row]:
    return trainable_rows(answers.to_table(filter=pc.field("label").is_valid()))


def _what_to_train(
    recipe: Recipe, stages: Sequence[str], model: GraderSource, answers: ds.Dataset
) -> tuple[bool, bool]:
    """Whether to fine-tune, and whether to harden."""
    hardens = recipe.harden.enabled
    if "harden" in stages:
        return not model.trained, True
    if list(stages) == ["train"] or ("train" in stages and recipe.train.enabled is True):
        return True, hardens
    if "train" not in stages or recipe.train.enabled is False or Ability.TRAINS not in model.abilities:
        return False, False
    fine_tunes = not model.trained or bool(recipe.corrections)
    hardens = hardens and (fine_tunes or not model.profile(GraderSettings()).hardened_against)
    if (fine_tunes or hardens) and _trainable(answers):
        return fine_tunes, hardens
    return False, False


def _extremes(given: Any) -> list[Any]:
    """The values of a searched setting that a model is likeliest to refuse."""
    if isinstance(given, Range):
        return [int(given.max), int(given.min)]
    return [max(given), min(given)] if isinstance(given, list) else [given]


def _scale_to_train(stored: Scale, recipe: Recipe, answers: pa.Table) -> Scale:
    train, labels = recipe.train, recipe.data.credits
    scale = Scale.checked(
        {"labels": list(labels), "credits": list(labels.values()), "pass_mark": recipe.data.pass_mark}
    )
    if train.target == "label" or (train.target is None and (recipe.data.labels or not stored.scored)):
        return scale
    if not scale.is_two_way:
        raise InputError("A grader learns either labels or scores. Leave out data.labels, or train.target=score.")
    tolerance = stored.tolerance if train.score_tolerance is None else train.score_tolerance
    scale = scale.model_copy(update={"scored": True, "tolerance": tolerance})
    scores = [row["score"] for row in trainable_rows(answers, scale)]
    return scale.model_copy(
        update={"step": train.score_step or stored.step or (usual_step(scores) if scores else None)}
    )


def scale_to_grade(scale: Scale, recipe: Recipe) -> Scale:
    """Only fine-tuning changes a grader's scale."""
    if list(recipe.data.credits.items()) != list(zip(scale.labels, scale.credits, strict=True)):
        raise InputError(
            f"data.labels differs from what the grader was trained to give: {', '.join(scale.labels)}. "
            "Leave the setting out, or train a grader on those labels."
        )
    if not scale.is_two_way and recipe.data.pass_mark != scale.pass_mark:
        raise InputError(f"The grader was trained with data.pass_mark={scale.pass_mark:g}. Leave the setting out.")
    return scale


def train_grader(
    run: RunFolder, training: Training, recipe: Recipe, progress: Progress, on_cluster: bool
) -> ModelRecord:
    """Takes up whatever an earlier job left under `search/`. Ray has started, and `recipe` has the run's precision."""
    from asag.engine.cluster.placement import within_memory
    from asag.engine.train.calibrating import calibrate_model
    from asag.engine.train.fine_tuning_trial import FineTuningTrial
    from asag.engine.train.hardening import harden
    from asag.engine.train.search import search
    from asag.engine.train.trial_store import SEARCH

    base, outcome, start = f"{SEARCH}/base", f"{SEARCH}/outcome.json", training.start.folder
    if not holds_model(run, base):
        store_model(start, run, base)
    if (dev := training.roles["role"].to_pylist().count(DEV)) < _FEW_DEV_ANSWERS:
        progress.say(f"The dev set has only {dev} of the answers, so its figures say little about the grader.")
    best, failed_trials = base, 0
    if training.fine_tunes:
        if not run.exists(outcome):
            what = "the head of " if training.keeps_head else ""
            progress.say(f"Training {what}{without_credentials(recipe.model)} in {recipe.precision}.")
            epochs = recipe.train.eligible_epochs
            kind = FineTuningTrial(base, epochs, training.scale, training.folds, recipe.text, training.keeps_head)
            cluster = within_memory(recipe.cluster, count_weights(start), trained=not training.keeps_head)
            limited = recipe.model_copy(update={"cluster": cluster})
            run.write_json(outcome, search(run, kind, limited, progress, on_cluster))
        # Format 2 stored a third item.
        best, failed_trials = run.read_json(outcome)[:2]
    if recipe.harden.enabled:
        progress.say(f"Hardening against {', '.join(recipe.harden.attacks)}.")
        best = harden(run, best, recipe, progress, on_cluster)
    earlier = read_calibration(start)
    calibration = calibrate_model(run, best, recipe, earlier)
    if earlier.has_temperature and not calibration.has_temperature:
        progress.say("The grader was calibrated, and no longer is, since too few of these answers are new to it.")
    with local_model(run, best) as folder:
        calibration.save(folder)
        remember_roles(folder, training.answers, training.roles, earlier=start)
        store_model(folder, run, MODEL)
        trained = find_grader(folder, recipe.grader)
        return ModelRecord(
            source=recipe.model,
            fingerprint=trained.fingerprint(),
            trained=True,
            input_settings=trained.own_settings,
            failed_trials=failed_trials,
        )
