import os
import subprocess
import sys

import pytest

from asag.environment import environment

AFTER_THE_COMMAND = """
import contextlib, os, sys
from asag.cli import main
with contextlib.suppress(SystemExit):
    main(["--help"])
print(os.environ["OMP_WAIT_POLICY"], "torch" in sys.modules)
"""


@pytest.mark.parametrize(("own", "policy"), [({}, "PASSIVE"), ({"OMP_WAIT_POLICY": "ACTIVE"}, "ACTIVE")])
def test_threads_do_not_spin_unless_the_user_says_so(own, policy):
    variables = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"} | own
    printed = subprocess.check_output([sys.executable, "-c", AFTER_THE_COMMAND], env=variables, text=True)
    assert printed.splitlines()[-1] == f"{policy} False"


def test_variables_are_put_back_after_an_error(monkeypatch):
    monkeypatch.setenv("ASAG_OLD", "old")
    with pytest.raises(KeyError), environment({"ASAG_OLD": "new", "ASAG_NEW": "new"}):
        raise KeyError(os.environ["ASAG_OLD"])
    assert (os.environ["ASAG_OLD"], os.environ.get("ASAG_NEW")) == ("old", None)
