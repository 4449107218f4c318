"""A head with no CPUs and workers with one each, from `ray start`, and jobs given to it as the docs say."""

import itertools
import subprocess
from pathlib import Path
from types import SimpleNamespace

from tests.cluster.network import Machine, wait_for

ROOT = Path(__file__).parents[2]
HEAD = "10.77.0.2"


class Job:
    def __init__(self, process, log):
        self._process, self._log = process, log

    def wait(self):
        return SimpleNamespace(status=self._process.wait(timeout=600), log=self._log.read_text())

    def succeed(self):
        result = self.wait()
        assert result.status == 0, result.log
        return result.log

    def until(self, condition):
        def holds():
            assert self._process.poll() is None, self._log.read_text()
            return condition()

        return wait_for(holds)


class RayCluster:
    """`disk` is private to each node. Only the head sees `files`, which is where the tests keep theirs."""

    def __init__(self, environment, disk, files):
        self._environment, self._disk, self._files = environment, disk, files
        self._numbers = itertools.count(3)
        self.workers = []
        self.head = self._start(HEAD, "--head", "--num-cpus=0", f"--dashboard-host={HEAD}", f"--temp-dir={disk}/ray")

    def add_worker(self):
        address = f"10.77.0.{next(self._numbers)}"
        self.workers.append(self._start(address, f"--address={HEAD}:6379", "--num-cpus=1", hidden=[self._files]))

    def submit(self, stage, *arguments):
        log = self._files / f"job-{next(self._numbers)}.log"
        upload = ["--working-dir", ".", "--runtime-env", "jobs/runtime-env.yaml"]
        command = ["ray", "job", "submit", *upload, "--", "python", f"jobs/{stage}.py", *map(str, arguments)]
        environment = self._environment | {"RAY_ADDRESS": f"http://{HEAD}:8265"}
        with log.open("w") as output:
            return Job(subprocess.Popen(command, cwd=ROOT, env=environment, stdout=output, stderr=output), log)

    def drivers(self):
        return self.head.processes("python jobs/")

    def stop(self):
        for machine in [*self.workers, self.head]:
            machine.pull_the_plug()

    def _start(self, address, *options, hidden=()):
        command = ["ray", "start", "--block", "--disable-usage-stats", f"--node-ip-address={address}", *options]
        command.append("--object-store-memory=200000000")
        log = self._files / f"{address}.log"
        own = {"HOME": self._disk, "TMPDIR": self._disk, "GLOO_SOCKET_IFNAME": "eth0"}
        with log.open("w") as output:
            machine = Machine(address, command, self._environment | own, [self._disk, "/dev/shm", *hidden], output)
        wait_for(lambda: "Ray runtime started" in log.read_text())
        return machine
