"""A head with no CPUs and workers with one each, from `ray start`, and jobs given to it as the docs say."""

import itertools
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.cluster.network import Machine, wait_for

ROOT = Path(__file__).parents[2]
_NUMBERS = itertools.count(2)


class Job:
    def __init__(self, process, log):
        self._process, self._log = process, log

    def wait(self):
        return SimpleNamespace(status=self._process.wait(timeout=400), log=self._log.read_text())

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

    def __init__(self, environment, disk, files, head_options=("--num-cpus=0",)):
        self._environment, self._disk, self._files = environment, disk, files
        self._address = address = f"10.77.0.{next(_NUMBERS)}"
        self._client = environment | {"RAY_ADDRESS": f"http://{address}:8265"}
        self.workers = []
        self.head = self._start(
            address, "--head", f"--dashboard-host={address}", f"--temp-dir={disk}/ray", *head_options
        )

    def add_worker(self):
        options = [f"--address={self._address}:6379", "--num-cpus=1"]
        self.workers.append(self._start(f"10.77.0.{next(_NUMBERS)}", *options, hidden=[self._files]))

    def submit(self, stage, *arguments, upload=("--working-dir", ".", "--runtime-env", "jobs/runtime-env.yaml")):
        log = self._files / f"job-{next(_NUMBERS)}.log"
        command = ["ray", "job", "submit", *upload, "--", "python", f"jobs/{stage}.py", *map(str, arguments)]
        with log.open("w") as output:
            return Job(subprocess.Popen(command, cwd=ROOT, env=self._client, stdout=output, stderr=output), log)

    def actors(self):
        command = ["ray", "list", "actors", "--detail", "--format=json"]
        return json.loads(subprocess.run(command, env=self._client, capture_output=True, check=True).stdout)

    def drivers(self):
        return self.head.processes("python jobs/")

    @contextmanager
    def without_storage(self):
        for machine in [*self.workers, self.head]:
            machine.route_to_storage("add")
        try:
            yield
        finally:
            for machine in [*self.workers, self.head]:
                machine.route_to_storage("delete")

    def stop(self):
        for machine in [*self.workers, self.head]:
            machine.pull_the_plug()

    def _start(self, address, *options, hidden=()):
        command = ["ray", "start", "--block", "--disable-usage-stats", f"--node-ip-address={address}", *options]
        command.append("--object-store-memory=200000000")
        log = self._files / f"{address}.log"
        own = {"HOME": self._disk, "TMPDIR": self._disk, "GLOO_SOCKET_IFNAME": "eth0"}
        with log.open("w") as output:
            machine = Machine(address, command, own | self._environment, [self._disk, "/dev/shm", *hidden], output)
        wait_for(lambda: "Ray runtime started" in log.read_text())
        return machine
