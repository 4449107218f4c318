import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from asag.supported import NEWEST_PYTHON, OLDEST_PYTHON

ROOT = Path(__file__).parents[1]
# Without site-packages, as where none of the dependencies could be installed.
JOB = "import platform, runpy, sys; {pretence}; runpy.run_path('jobs/{job}.py', run_name='__main__')"


@pytest.mark.parametrize("job", ["run", "benchmark"])
@pytest.mark.parametrize(
    ("pretence", "named"),
    [
        ("sys.version_info = (3, 10, 4)", "Python 3.10"),
        ("sys.version_info = (3, 15, 0)", "Python 3.15"),
        ("platform.system = lambda: 'Windows'", "Windows on"),
        ("platform.system, platform.machine = lambda: 'Darwin', lambda: 'x86_64'", "Darwin on x86_64"),
    ],
)
def test_a_job_on_another_system_says_so_in_one_line(job, pretence, named):
    command = [sys.executable, "-S", "-c", JOB.format(pretence=pretence, job=job)]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, line.startswith(f"asag: This is {named}")) == (1, True)


def test_pip_and_the_readme_name_the_same_versions():
    (_, oldest), (_, newest) = OLDEST_PYTHON, NEWEST_PYTHON
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">=3.{oldest},<3.{newest + 1}"
    assert f"Python 3.{oldest} to 3.{newest}" in (ROOT / "README.md").read_text()
