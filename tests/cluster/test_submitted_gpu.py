"""A job given to a head with one logical GPU."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.dataset as ds
import pytest

from tests.isolation import LOOPBACK_ONLY, can_isolate
from tests.tiny_models import COURSE

ROOT = Path(__file__).parents[2]

# When the first process of a PID namespace ends, so does every process that it started, and no other.
OWN_PROCESSES = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
SUBMIT = """
set -e
ray start --head --num-cpus 2 --num-gpus 1 --disable-usage-stats --temp-dir "$1" >&2
shift
ray job submit --address http://127.0.0.1:8265 --working-dir . --runtime-env jobs/runtime-env.yaml -- "$@" >&2
ray list actors --address http://127.0.0.1:8265 --detail --format json
"""


def test_a_submitted_job_joins_the_cluster_and_takes_its_gpu(tiny_model, tmp_path, course):
    if not can_isolate():
        pytest.skip("a head from `ray start` calls outside hosts, and no network namespace can be made here")
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "RAY_worker_niceness": "0",
    }
    job = ["python", "jobs/grade.py", COURSE, "--model", tiny_model(), "--out", tmp_path / "run"]
    # A socket's path must be short, and pytest's folders are not.
    with tempfile.TemporaryDirectory() as short:
        command = [
            *LOOPBACK_ONLY,
            *OWN_PROCESSES,
            "sh",
            "-c",
            SUBMIT,
            "submit",
            short,
            *job,
            "--set",
            "cluster.gpus_per_actor=0.5",
        ]
        result = subprocess.run(
            command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600, check=False
        )

    assert result.returncode == 0, result.stderr
    (actor,) = [actor for actor in json.loads(result.stdout) if "ModelActor" in actor["class_name"]]
    assert actor["required_resources"]["GPU"] == 0.5
    assert ds.dataset(tmp_path / "run/grades").count_rows() == len(course)
