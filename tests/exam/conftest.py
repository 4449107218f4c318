import json
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pyarrow.csv
import pytest

from tests.exam.exams import made_up_exam

GRADER = "tests.exam.exams:indifferent"


class Served:
    """`asag mark` in a process of its own."""

    def __init__(self, *arguments):
        command = [sys.executable, "-m", "asag", "mark", *map(str, arguments)]
        self.process = subprocess.Popen(
            command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.printed = ""
        for line in self.process.stdout:
            self.printed += line
            if line.startswith("Mark at "):
                self.address = line.split()[-1]
                return
        raise AssertionError(self.printed)

    def ask(self, action, marker="Ann", headers=None, **fields):
        body = json.dumps({"marker": marker, **fields}).encode()
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            urllib.request.Request(self.address + action, body, headers or {})
        ) as response:
            return json.load(response)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.printed += self.process.communicate(timeout=30)[0]
        return self.process.returncode


@pytest.fixture
def serve():
    started = []

    def start(*arguments):
        started.append(Served(*arguments))
        return started[-1]

    yield start
    for served in started:
        if served.process.poll() is None:
            served.stop(signal.SIGKILL)


@pytest.fixture
def start_exam(serve, tmp_path):
    """Serves a table, by default the made-up exam, from the folder `run`."""

    def start(answers=None, *options, run="run"):
        pyarrow.csv.write_csv(made_up_exam()[0] if answers is None else answers, tmp_path / f"{run}.csv")
        return serve(tmp_path / f"{run}.csv", "--out", tmp_path / run, "--model", GRADER, *options)

    return start
