"""Random draws that depend on names alone, so that batching and the number of workers cannot change them."""

import hashlib
import json
import random


def digest(*parts: object) -> str:
    """A short hash of JSON-like values that is the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def random_for(*parts: object) -> random.Random:
    return random.Random(int(digest(*parts), 16))
