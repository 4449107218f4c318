"""Joining the user's Ray cluster, or starting a private one that connects to loopback only.

Ray reads much of its configuration as it is imported, so it is imported here only after the environment is set.
"""

import logging
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import psutil
import yaml

import asag
from asag.environment import THREAD_DEFAULTS, environment
from asag.errors import InputError
from asag.runs.folder import RunFolder

_QUIET = {
    # Ray Data makes Ray's core log a harmless error for every actor pool.
    "RAY_BACKEND_LOG_LEVEL": "fatal",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}
_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this binds Ray to loopback on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    # At Ray's default low priority, any other busy process stalls the workers for minutes.
    "RAY_worker_niceness": "0",
    # Ray warns past four times this many processes, and each trial needs several that mostly wait.
    "RAY_worker_maximum_startup_concurrency": str(max(8, os.cpu_count() or 1)),
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
_BOOTSTRAP_CONFIG = "ray_bootstrap_config.yaml"
# Ray keeps the first token that a process uses, so every private cluster of this process has the same one.
_TOKEN = secrets.token_hex(32)


def joins_cluster() -> bool:
    """`ray job submit` sets RAY_ADDRESS for its job too."""
    return os.environ.get("RAY_ADDRESS", "local") not in ("", "local") or _is_connected()


def launcher_config() -> dict[str, Any]:
    """What `ray up` left on the head for its autoscaler, which tells a job nothing itself. Empty on other clusters."""
    file = Path.home() / _BOOTSTRAP_CONFIG
    return (yaml.safe_load(file.read_bytes()) or {}) if file.is_file() else {}


def is_private() -> bool:
    return os.environ.get("RAY_AUTH_TOKEN") == _TOKEN


def require_one_asag() -> None:
    """Ray's workers look for modules in the current folder first, and this process need not have."""
    here = Path("asag/__init__.py")
    if here.is_file() and not here.samefile(asag.__file__) and not joins_cluster():
        raise InputError("This folder holds another copy of asag, which the workers would run. Work from elsewhere.")


def require_lasting(run: RunFolder) -> None:
    """A submitted job starts in a copy of its working folder, so that is where a relative path leads."""
    if run.is_local and "/runtime_resources/working_dir_files/" in run.root:
        raise InputError(
            f"{run} lies in the job's temporary folder, which Ray deletes. "
            "Give --out a URI, such as s3://..., or an absolute path on a disk that every node shares."
        )


def _is_connected() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@contextmanager
def ray_session() -> Iterator[None]:
    if _is_connected():
        yield
        return
    private = not joins_cluster()
    quiet = {name: os.environ.get(name, value) for name, value in _QUIET.items()}
    variables = THREAD_DEFAULTS | quiet | (_PRIVATE | {"RAY_AUTH_TOKEN": _TOKEN} if private else {})
    with environment(variables), tempfile.TemporaryDirectory(prefix="asag-ray-") as home:
        import ray

        try:
            with _native_output_hidden():
                if private:
                    _start_private(Path(home))
                else:
                    ray.init(
                        log_to_driver=False, logging_level=logging.ERROR, runtime_env={"env_vars": THREAD_DEFAULTS}
                    )
            with _ending_with_us() if private else nullcontext():
                yield
        finally:
            ray.shutdown()


@contextmanager
def _ending_with_us() -> Iterator[None]:
    """Ray's two agents outlive a kill -9 of this process. So a shell waits for our pipe to close, and ends them."""
    raylets = [child for child in psutil.Process().children() if child.name() == "raylet"]
    agents = [str(it.pid) for raylet in raylets for it in raylet.children() if _is_agent(it)]
    command = ["sh", "-c", 'read nothing; kill -9 "$@"', "watch", *agents]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True) as watch:
        try:
            yield
        finally:
            watch.kill()


def _is_agent(process: psutil.Process) -> bool:
    """A worker's arguments name an agent too, and an agent soon takes a title in place of its own."""
    with suppress(psutil.NoSuchProcess):
        return any(word.strip().endswith(("Agent", "agent.py", "agent/main.py")) for word in process.cmdline())
    return False


@contextmanager
def _native_output_hidden() -> Iterator[None]:
    """Ray's core announces its log level on standard error, past Python. A failure to start is still raised."""
    with os.fdopen(os.dup(2)) as original, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)


def _start_private(home: Path) -> None:
    import ray
    import torch

    # Without this file in its home, a head node asks the cloud providers' metadata addresses where it runs.
    (home / _BOOTSTRAP_CONFIG).write_text("{}")
    real_home = str(Path.home())
    with environment({"HOME": str(home)}):
        ray.init(
            address="local",
            # Ray would also count GPUs that torch cannot use, and so does torch where the driver is too old for it.
            num_gpus=torch.cuda.device_count() if torch.cuda.is_available() else 0,
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.ERROR,
            runtime_env={"env_vars": {"HOME": real_home}},
        )
