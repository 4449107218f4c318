"""Machines on one bridge: each a process with a network and a disk of its own."""

import os
import subprocess
import time
from contextlib import suppress

import psutil

BRIDGE, GATEWAY, STORAGE = "br0", "10.77.0.1", "10.77.0.100"

# It waits for its cable, hides the folders that other machines write to, and becomes the command.
_BOOT = """
set -e
read cable
ip link set lo up; ip address add "$ADDRESS/24" dev eth0; ip link set eth0 up
for folder in $PRIVATE; do mount -t tmpfs tmpfs "$folder"; done
exec "$@"
"""


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


def build_bridge():
    assert list(psutil.net_if_stats()) == ["lo"], "Run these tests with `make test-cluster`, which cuts them off."
    ip("link set lo up")
    ip(f"link add name {BRIDGE} address 02:00:00:00:00:01 type bridge")
    ip(f"link set {BRIDGE} up")
    ip(f"address add {GATEWAY}/24 dev {BRIDGE}")
    ip(f"address add {STORAGE}/32 dev {BRIDGE}")


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.1)
    return found


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Machine:
    def __init__(self, address, command, environment, private, log):
        self.address = address
        self._root = psutil.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", _BOOT, "boot", *command],
            env=environment | {"ADDRESS": address, "PRIVATE": " ".join(map(str, private))},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
        )
        wait_for(lambda: os.readlink(f"/proc/{self._root.pid}/ns/net") != os.readlink("/proc/self/ns/net"))  # noqa: PTH115
        cable = f"cable{self._root.pid}"
        ip(f"link add name {cable} type veth peer name eth0 netns {self._root.pid}")
        ip(f"link set {cable} master {BRIDGE} up")
        self._root.stdin.write(b"\n")
        self._root.stdin.close()

    def processes(self, title=""):
        """Those that this machine started, and whose command line holds `title`."""
        found = []
        for process in [self._root, *self._root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                found += [process] if title in " ".join(process.cmdline()) else []
        return found

    def route_to_storage(self, change):
        route = ["ip", "route", change, "unreachable", STORAGE]
        subprocess.run(["nsenter", f"--target={self._root.pid}", "--net", *route], check=True)

    def pull_the_plug(self):
        kill(self.processes())
        self._root.wait()
