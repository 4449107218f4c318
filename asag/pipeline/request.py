"""Reading and checking all that a job was given, before Ray starts and before the run folder is touched."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from asag.data import Reading, read_source
from asag.errors import InputError
from asag.gradebook.corrections import with_corrections
from asag.grader.calibration import Calibration
from asag.grader.cross_encoder import checkpoint
from asag.grader.cross_encoder.model import profile_of, resolve_settings
from asag.grader.kinds import find_grader
from asag.grader.settings import GraderSettings
from asag.pipeline.scales import scale_to_grade, scale_to_train, with_labels_of
from asag.pipeline.tasks import Task, plan_tasks, select_answers
from asag.recipe import Recipe
from asag.runs.answers import with_roles
from asag.scale import Scale
from asag.text import require_text_tools
from asag.training.hardening.attacker import training_attacks
from asag.training.role_record import recall_roles
from asag.training.roles import assign_roles, trainable_rows
from asag.training.settings import Range, search_space


@dataclass(frozen=True)
class Request:
    """`roles` are those that the answers will have in training, or had in training the model, if that is known.

    `searches` says that the train stage fine-tunes. Without it, that stage only hardens.
    """

    recipe: Recipe
    stages: list[str]
    reading: Reading
    answers: pa.Table
    model: Path
    model_fingerprint: str
    model_is_trained: bool
    grader: GraderSettings
    roles: pa.Table | None
    tasks: list[Task]
    searches: bool
    scale: Scale
    calibration: Calibration


def check_request(recipe: Recipe, stages: Sequence[str]) -> Request:
    model = checkpoint.model_folder(recipe.model)
    config = checkpoint.load_config(model, recipe.trust_remote_code)
    recipe = with_labels_of(config, recipe)
    reading = read_source(None, recipe.data)
    answers = with_corrections(reading.answers, recipe, reading.findings.notes)
    tasks = plan_tasks(recipe, stages)
    if any(task.stage != "grade" for task in tasks):
        require_text_tools(recipe.text)

    checkpoint.require_safe_weights(model, recipe.allow_pickle)
    tokenizer = checkpoint.load_tokenizer(model, recipe.trust_remote_code)
    stored = checkpoint.stored_settings(config)
    searches = _searches(recipe, stages, answers, already_trained=bool(stored))
    trains = searches or "harden" in stages or ("train" in stages and _awaits_hardening(recipe, config, answers))
    scale = scale_to_train(config, recipe, answers) if searches else scale_to_grade(config, recipe)
    answers = scale.labelled_by_score(answers) if scale.scored else answers
    if trains and recipe.harden.enabled:
        if not scale.is_two_way:
            raise InputError(
                "Hardening works only on a grader of correct and incorrect, not on scores or other labels."
            )
        training_attacks(recipe.harden.attacks)
        require_text_tools(recipe.text)
    if trains and recipe.inputs is None and not stored and not _has_references(answers):
        recipe = recipe.with_values({"inputs": "question"})
    grader = resolve_settings(recipe.grader, config, tokenizer)

    if trains:
        search_space(recipe.train, recipe.grader_values)
        for max_tokens in _extremes(recipe.max_tokens):
            resolve_settings(GraderSettings(max_tokens=max_tokens), config, tokenizer)
        checkpoint.require_layers(config, max(_extremes(recipe.train.frozen_layers)))
        roles = assign_roles(answers, recipe.train, recall_roles(model, answers, despite_new_ids=True), scale)
    else:
        find_grader(recipe.model, grader).profile(grader)
        roles = recall_roles(model, answers)
    by_role = answers if roles is None else with_roles(answers, roles)
    for task in tasks:
        select_answers(by_role, task)
        task.check(by_role)
    _require_context(answers, grader)
    stages = ["train"] * trains + [stage for stage in stages if stage not in ("train", "harden")]
    calibration = profile_of(config, tokenizer, grader, model).calibration
    fingerprint = checkpoint.fingerprint(model)
    return Request(
        *(recipe, stages, reading, answers, model, fingerprint, bool(stored), grader),
        *(roles, tasks, searches, scale, calibration),
    )


def _searches(recipe: Recipe, stages: Sequence[str], answers: pa.Table, already_trained: bool) -> bool:
    if "harden" in stages:
        return not already_trained
    if "train" not in stages:
        return False
    if list(stages) == ["train"]:
        return True
    if recipe.train.enabled == "auto":
        return (not already_trained or bool(recipe.corrections)) and bool(trainable_rows(answers))
    return recipe.train.enabled


def _awaits_hardening(recipe: Recipe, config: Any, answers: pa.Table) -> bool:
    wanted = recipe.harden.enabled and recipe.train.enabled == "auto"
    return wanted and not checkpoint.hardened_against(config) and bool(trainable_rows(answers))


def _extremes(given: Any) -> list[int]:
    return [int(given.max)] if isinstance(given, Range) else given if isinstance(given, list) else [given]


def _has_references(answers: pa.Table) -> bool:
    return bool(pc.max(pc.list_value_length(answers["references"])).as_py())


def _require_context(answers: pa.Table, grader: GraderSettings) -> None:
    """A few rows may lack what the grader reads, and go to review. When all do, the table or the setting is wrong."""
    present = {"reference": _has_references(answers), "question": answers["question"].null_count < len(answers)}
    bare = answers.filter(
        pc.and_(answers["question"].is_null(), pc.equal(pc.list_value_length(answers["references"]), 0))
    )
    if len(bare):
        raise InputError(
            f"The question {bare['question_id'][0]} has neither a text nor a reference. Give them with --questions, "
            "in the table that `asag check DATA --write-questions FILE` writes."
        )
    for missing, other in (("reference", "question"), ("question", "reference")):
        if not present[missing] and grader.inputs != other:
            raise InputError(
                f"The grader reads each answer with its {missing}, and the table has none. "
                f"Add a {missing} column or a --questions table, or choose --set inputs={other}."
            )
