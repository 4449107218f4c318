"""The files of a Hugging Face model: finding or fetching them, and their fingerprint."""

import hashlib
import math
import tempfile
from functools import cache, partial
from os import PathLike
from pathlib import Path

import pyarrow.fs as pafs
from safetensors import safe_open

from asag.errors import InputError
from asag.locations import locate

CONFIG = "config.json"
_MODEL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.py", "model*.safetensors"]
_LEGACY_WEIGHTS = "pytorch_model*.bin"


def model_folder(model: str | PathLike[str], revision: str | None = None) -> Path:
    """A local folder for a run folder, a Hugging Face folder, a URI of either, or a hub name at `revision`."""
    name = str(model)
    filesystem, path = locate(name)
    for folder in (f"{path}/model", path):
        if filesystem.get_file_info(f"{folder}/{CONFIG}").is_file:
            local = isinstance(filesystem, pafs.LocalFileSystem)
            return Path(folder) if local else _copy_here(filesystem, folder)
    if filesystem.get_file_info(path).type != pafs.FileType.NotFound:
        raise InputError(f"{name} holds no model: there is no {CONFIG} in it or in its model/ folder.")
    return _download(name, revision)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="asag-models-")


def scratch_folder() -> Path:
    """A new one, which lasts as long as this process."""
    return Path(tempfile.mkdtemp(dir=_scratch().name))


def _copy_here(filesystem: pafs.FileSystem, folder: str) -> Path:
    copy = scratch_folder()
    pafs.copy_files(folder, str(copy), source_filesystem=filesystem)
    return copy


def _download(name: str, revision: str | None) -> Path:
    import huggingface_hub.utils

    huggingface_hub.utils.disable_progress_bars()
    fetch = partial(huggingface_hub.snapshot_download, name, revision=revision)
    try:
        folder = Path(fetch(allow_patterns=_MODEL_FILES, ignore_patterns="*/*"))
        if not any(folder.glob("*.safetensors")):
            # Older models, SciBERT among them, have no safetensors.
            fetch(allow_patterns=_LEGACY_WEIGHTS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"There is no folder {name!r}, and the Hugging Face hub did not supply a model of that name. "
            "Check the name, and for a hub model your connection."
        ) from error
    return folder


def model_files(folder: Path) -> list[Path]:
    patterns = _MODEL_FILES if any(folder.glob("model*.safetensors")) else [*_MODEL_FILES, _LEGACY_WEIGHTS]
    return sorted({file for pattern in patterns for file in folder.glob(pattern)})


def count_weights(folder: Path) -> int:
    count = sum(file.stat().st_size // 4 for file in model_files(folder) if file.suffix == ".bin")
    for file in folder.glob("model*.safetensors"):
        with safe_open(file, "np") as weights:
            count += sum(math.prod(weights.get_slice(name).get_shape()) for name in weights.keys())  # noqa: SIM118
    return count


def fingerprint(folder: Path) -> str:
    """A hash of the model's content, whatever its name or place."""
    total = hashlib.sha256()
    for file in model_files(folder):
        with file.open("rb") as stream:
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()[:16]
