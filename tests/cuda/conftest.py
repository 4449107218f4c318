import pytest

from tests.cuda.stand_in import pretend_cuda


@pytest.fixture
def gpu():
    """While a test holds this, torch has a GPU, and graders load onto it unless they are given device="cpu"."""
    with pretend_cuda() as stand_in:
        yield stand_in
