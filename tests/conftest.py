import os
from functools import cache
from types import SimpleNamespace

import pytest

from asag.cli import main

pytest_plugins = ["tests.demo", "tests.browser", "tests.endpoints"]

# No test may download a model.
os.environ["HF_HUB_OFFLINE"] = "1"
# Tiny models gain nothing from threads, and each core has a process of tests.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks a test by what it uses. Tests that share a costly fixture go to one process, so that it is made once."""
    for item in items:
        needs_ray = "demo" in item.fixturenames or item.path.parent.name == "cluster"
        if needs_ray:
            item.add_marker("ray")
        if "chromium" in item.fixturenames:
            item.add_marker("browser")
        item.add_marker(pytest.mark.xdist_group("ray" if needs_ray else item.path.stem))


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Builds a tiny model once for each set of arguments, and gives its folder."""
    from tests.tiny_models import build_model

    return cache(lambda *args, **options: build_model(tmp_path_factory.mktemp("model"), *args, **options))


@pytest.fixture(scope="session")
def language_model(tmp_path_factory):
    from tests.language_models import build_language_model

    return cache(lambda *args: build_language_model(tmp_path_factory.mktemp("language-model"), *args))


@pytest.fixture(scope="session")
def course():
    from asag import read_answers
    from tests.tiny_models import COURSE

    return read_answers(COURSE)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command in this process, and gives its exit status and what it printed."""
    monkeypatch.delenv("RAY_ADDRESS", raising=False)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=printed.out, err=printed.err)

    return run
