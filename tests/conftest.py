import os
from functools import cache

import pytest

# No test may download a model.
os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Builds a tiny model once for each set of arguments, and gives its folder."""
    from tests.tiny_models import build_model

    return cache(lambda *args, **options: build_model(tmp_path_factory.mktemp("model"), *args, **options))


@pytest.fixture(scope="session")
def course():
    from asag import read_answers
    from tests.tiny_models import COURSE

    return read_answers(COURSE)
