"""Random draws that depend on names alone, so that batching and the number of workers cannot change them."""

import hashlib
import json
import random

_JSON = json.JSONEncoder(sort_keys=True)


def digest(*parts: object) -> str:
    """A short hash of JSON-like values that is the same in every process."""
    return hashlib.sha256(_JSON.encode(parts).encode()).hexdigest()[:16]


def random_for(*parts: object) -> random.Random:
    return random.Random(int(digest(*parts), 16))
