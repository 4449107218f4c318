"""The outputs of inputs that a grader has seen lately, looked up for many inputs at once."""

import numpy as np

_MOST_INPUTS = 100_000


class Memory:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._keys, self._outputs = np.empty(0, np.int64), np.empty((0, 0))

    def make_room(self) -> None:
        if len(self._keys) > _MOST_INPUTS:
            self.clear()

    def new_among(self, keys: np.ndarray) -> np.ndarray:
        """The first place of each key that is unknown, in the order given."""
        distinct, first = np.unique(keys, return_index=True)
        known = np.searchsorted(self._keys, distinct, "right") > np.searchsorted(self._keys, distinct)
        return np.sort(first[~known])

    def add(self, keys: np.ndarray, outputs: np.ndarray) -> None:
        new = self.new_among(keys)
        new = new[keys[new].argsort()]
        places = np.searchsorted(self._keys, keys[new])
        self._outputs = np.insert(self._outputs.reshape(len(self._keys), outputs.shape[1]), places, outputs[new], 0)
        self._keys = np.insert(self._keys, places, keys[new])

    def outputs(self, keys: np.ndarray) -> np.ndarray:
        """All of `keys` must be known."""
        return self._outputs[np.searchsorted(self._keys, keys)]
