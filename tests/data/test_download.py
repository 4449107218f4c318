import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from asag.data import download, read_answers
from asag.errors import InputError

QUESTION = (
    "<question><questionText>Why?</questionText>"
    '<studentAnswers><studentAnswer accuracy="correct">hot</studentAnswer></studentAnswers></question>'
)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "asag"


@pytest.fixture
def served(tmp_path, monkeypatch, cache):
    """The zip that a local server offers in place of the public corpus."""
    path = tmp_path / "corpus.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("training/q.xml", QUESTION)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        url = f"http://127.0.0.1:{server.server_port}/corpus.zip"
        corpus = download.Corpus(url, hashlib.sha256(path.read_bytes()).hexdigest())
        monkeypatch.setattr(download, "CORPORA", {"semeval": corpus})
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield path
        server.shutdown()


def test_a_corpus_is_fetched_once(served, cache):
    first = read_answers(download="semeval")
    served.unlink()
    assert first["answer"].to_pylist() == ["hot"]
    assert read_answers(download="semeval").equals(first)
    assert [path.name for path in cache.iterdir()] == ["corpus.zip"]


def test_a_damaged_copy_in_the_cache_is_replaced(served, cache):
    cache.mkdir(parents=True)
    (cache / "corpus.zip").write_text("damaged")
    assert len(read_answers(download="semeval")) == 1


def test_a_wrong_checksum_is_refused_and_not_cached(served, cache):
    served.write_text("something else")
    with pytest.raises(InputError, match=r"SHA-256.*--data"):
        read_answers(download="semeval")
    assert not list(cache.glob("*"))


def test_a_failed_download_suggests_a_local_copy(served):
    served.unlink()
    with pytest.raises(InputError, match=r"404.*--data"):
        read_answers(download="semeval")


def test_a_path_is_read_without_a_download(served, cache):
    assert len(read_answers(download="semeval", path=str(served))) == 1
    assert not cache.exists()
