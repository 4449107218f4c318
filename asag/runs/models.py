"""Models move through the run folder, since a worker may see neither the driver's disk nor a model hub."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow.fs as pafs

from asag.errors import InputError
from asag.grader.kinds import is_endpoint
from asag.grader.model_files import CONFIG, model_files
from asag.runs.folder import RunFolder

MODEL = "model"


def store_model(folder: Path, run: RunFolder, name: str) -> None:
    run.remove(name)
    if run.is_local:
        # Object storage has no folders, and making one needs rights on the whole bucket.
        Path(run.path(name)).mkdir(parents=True)
    for file in model_files(folder):
        if file.name != CONFIG:
            pafs.copy_files(str(file), run.path(f"{name}/{file.name}"), destination_filesystem=run.filesystem)
    # The config goes last: without it, a copy that was cut short is not taken for a model.
    run.write_bytes(f"{name}/{CONFIG}", (folder / CONFIG).read_bytes())


def holds_model(run: RunFolder, name: str) -> bool:
    return run.exists(f"{name}/{CONFIG}")


@contextmanager
def local_model(run: RunFolder, name: str) -> Iterator[Path]:
    if run.is_local:
        yield Path(run.path(name))
        return
    with tempfile.TemporaryDirectory(prefix="asag-model-") as copy:
        pafs.copy_files(run.path(name), copy, source_filesystem=run.filesystem)
        yield Path(copy)


def require_local(run: RunFolder, model: str) -> None:
    """For a model that only the run folder names. It may be somebody else's, who could so collect answers and a key."""
    if is_endpoint(model):
        raise InputError(f"The grader of {run} is an endpoint. To send answers there, name it: --model '{model}'")
