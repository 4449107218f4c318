"""Tune's own loggers, for TensorBoard and MLflow."""

import os
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.logger import TBXLoggerCallback

from asag.engine.train.trial import VALUES, trial_name
from asag.recipe import Recipe
from asag.runs.folder import RunFolder

_TENSORBOARD = "tensorboard"


class _TensorBoard(TBXLoggerCallback):
    """Tune writes among its own files, which go when training ends. So each event is copied into the run folder."""

    def __init__(self, run: RunFolder) -> None:
        super().__init__()
        self._run = run

    def __getstate__(self) -> dict[str, Any]:
        # Tune pickles its callbacks, and an open file cannot be pickled.
        return {}

    def log_trial_start(self, trial: Any) -> None:
        # A resumed trial reports its earlier epochs again.
        self._run.remove(self._folder(trial))
        super().log_trial_start(trial)

    def log_trial_result(self, iteration: int, trial: Any, result: dict[str, Any]) -> None:
        super().log_trial_result(iteration, trial, result)
        self._copy(trial)

    def log_trial_end(self, trial: Any, failed: bool = False) -> None:
        super().log_trial_end(trial, failed)
        self._copy(trial)

    def _folder(self, trial: Any) -> str:
        return f"{_TENSORBOARD}/{trial_name(trial.config[VALUES])}"

    def _copy(self, trial: Any) -> None:
        for file in Path(trial.local_path).glob("events.out.tfevents.*"):
            self._run.write_bytes(f"{self._folder(trial)}/{file.name}", file.read_bytes())


def trackers(run: RunFolder, recipe: Recipe) -> list[tune.Callback]:
    found: list[tune.Callback] = [_TensorBoard(run)] if _TENSORBOARD in recipe.train.track else []
    if "mlflow" in recipe.train.track:
        # Left to itself, MLflow reports its use to its makers.
        os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
        from ray.air.integrations.mlflow import MLflowLoggerCallback

        name = run.root.rpartition("/")[2]
        experiment = os.environ.get("MLFLOW_EXPERIMENT_NAME") or recipe.title or name
        found.append(MLflowLoggerCallback(experiment_name=experiment, tags={"asag.run": str(run)}))
    return found
