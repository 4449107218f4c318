"""Running commands in a network namespace that has loopback and nothing else."""

import subprocess
from functools import cache

LOOPBACK_ONLY = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "isolated"]


@cache
def can_run(*command):
    try:
        return subprocess.run(command, capture_output=True, check=False).returncode == 0
    except FileNotFoundError:
        return False


def can_isolate():
    return can_run(*LOOPBACK_ONLY, "true")
