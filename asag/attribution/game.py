"""An answer as a cooperative game: a coalition's worth is the model's output with the other players hidden."""

from collections.abc import Callable, Generator, Hashable, Sequence

import numpy as np

from asag.attribution.subject import Attribution, Subject
from asag.grader.interface import ScoringGrader

# Yields coalitions, a row each with a column for each player, and is sent their worth. Returns each player's value.
Solution = Generator[np.ndarray, np.ndarray, np.ndarray]

# Enough to fill a GPU's batches many times over, and few enough that their inputs take little memory.
_GAMES_AT_ONCE = 256


class Game:
    def __init__(self, subject: Subject, group_of_token: np.ndarray) -> None:
        self.subject = subject
        _, self.first_tokens, self._player_of_token, self._sizes = np.unique(
            group_of_token, return_index=True, return_inverse=True, return_counts=True
        )
        self.players = len(self._sizes)
        self._asked: set[bytes] = set()

    def inputs(self, coalitions: np.ndarray, baseline: int | None) -> list[Hashable]:
        kept = np.asarray(coalitions, dtype=bool)
        self._asked.update(coalition.tobytes() for coalition in kept)
        return [self.subject.encoded.masked(keep, baseline) for keep in kept[:, self._player_of_token].tolist()]

    def attribution(self, values: np.ndarray, empty: float) -> Attribution:
        """Shares each player's value evenly among its tokens."""
        return Attribution((values / self._sizes)[self._player_of_token], empty, len(self._asked))


def play(
    grader: ScoringGrader, games: Sequence[Game], solve: Callable[[Game], Solution], baseline: int | None
) -> list[Attribution]:
    """Solves the games side by side, so that each round's coalitions, of all answers, share their batches."""
    parts = (games[start : start + _GAMES_AT_ONCE] for start in range(0, len(games), _GAMES_AT_ONCE))
    return [attribution for part in parts for attribution in _play(grader, part, solve, baseline)]


def _play(
    grader: ScoringGrader, games: Sequence[Game], solve: Callable[[Game], Solution], baseline: int | None
) -> list[Attribution]:
    def worth_of(wanted: dict[Game, np.ndarray]) -> dict[Game, np.ndarray]:
        outputs = grader.log_odds([item for game, asked in wanted.items() for item in game.inputs(asked, baseline)])
        return dict(zip(wanted, np.split(outputs, np.cumsum(list(map(len, wanted.values())))[:-1]), strict=True))

    solutions = {game: solve(game) for game in games}
    wanted, values = {game: next(solution) for game, solution in solutions.items()}, {}
    while wanted:
        for game, worth in worth_of(wanted).items():
            try:
                wanted[game] = solutions[game].send(worth)
            except StopIteration as solved:
                values[game] = solved.value
                del wanted[game]
    empty = worth_of({game: np.zeros((1, game.players)) for game in games})
    return [game.attribution(values[game], empty[game].item()) for game in games]
