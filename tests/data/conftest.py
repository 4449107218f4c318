import pytest

from asag.data import read_answers


@pytest.fixture
def read_file(tmp_path):
    """Writes text or bytes to a file, and returns its answers as rows."""

    def read(content, name="answers.csv", **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_answers(path, **settings).to_pylist()

    return read
