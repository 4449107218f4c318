"""Fetches a public corpus once, into the user's cache."""

import hashlib
import os
import urllib.request
import uuid
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

from asag.errors import InputError

_TIMEOUT_SECONDS = 30
# Both corpora are under 2 MB. A longer reply is cut here, and so fails its checksum.
_MAX_DOWNLOAD_BYTES = 64 * 2**20


class Corpus(NamedTuple):
    url: str
    sha256: str


CORPORA = {
    "semeval": Corpus(
        "https://raw.githubusercontent.com/myrosia/semeval-2013-task7/"
        "5157c69f914e8c581045c03e98f96398d40a91b8/semeval-3way.zip",
        "783223ff624a70a5e6435fd49798b88d87d89d362d943695003a3e9f4060dbff",
    ),
    "saf": Corpus(
        "https://raw.githubusercontent.com/SebOchs/SAF/09949e912d266777a752ac7d51cfcddb4b3f6978/SAF2_0.zip",
        "c0841b36acdbe4adff9d96ede366fbe52de5671d859642783266204b4c9f5ec0",
    ),
}


def fetch_corpus(name: str) -> Path:
    url, sha256 = CORPORA[name]
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "asag" / Path(url).name
    advice = "Get the file another way, and pass it with --data PATH."
    try:
        if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
            return path
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content = response.read(_MAX_DOWNLOAD_BYTES)
        if (found := hashlib.sha256(content).hexdigest()) != sha256:
            raise InputError(f"The download of {url} has the SHA-256 {found}, not {sha256}. {advice}")
        _write_whole(path, content)
    except (OSError, HTTPException) as error:
        raise InputError(f"Cannot download {url} to {path.parent}: {error}. {advice}") from error
    return path


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
