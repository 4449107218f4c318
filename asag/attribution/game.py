"""An answer as a cooperative game: a coalition's value is the model's output with the other players hidden."""

import numpy as np

from asag.attribution.subject import Attribution, Subject
from asag.grader.interface import ScoringGrader


class Game:
    def __init__(
        self, grader: ScoringGrader, subject: Subject, group_of_token: np.ndarray, baseline: int | None
    ) -> None:
        self._grader = grader
        self._encoded = subject.encoded
        self._baseline = baseline
        _, self.first_tokens, self._player_of_token, self._sizes = np.unique(
            group_of_token, return_index=True, return_inverse=True, return_counts=True
        )
        self.players = len(self._sizes)
        self._asked: set[bytes] = set()

    def __call__(self, coalitions: np.ndarray) -> np.ndarray:
        """`coalitions` has a row for each coalition and a column for each player."""
        kept = np.asarray(coalitions, dtype=bool)
        self._asked.update(coalition.tobytes() for coalition in kept)
        tokens = kept[:, self._player_of_token].tolist()
        return self._grader.log_odds([self._encoded.masked(keep, self._baseline) for keep in tokens])

    def attribution(self, values: np.ndarray) -> Attribution:
        """Shares each player's value evenly among its tokens."""
        empty = self(np.zeros((1, self.players)))[0]
        return Attribution((values / self._sizes)[self._player_of_token], float(empty), len(self._asked))
