"""The grades that can be given, and the credit, a share of the marks, that each one earns."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asag.settings import Settings
from asag.tables import CORRECT, INCORRECT, SCALE

TWO_WAY = {INCORRECT: 0.0, CORRECT: 1.0}
# A scoring model spreads its belief over these shares of the maximum, so that it can tell how sure it is.
SCORE_LEVELS = (0.0, 0.25, 0.5, 0.75, 1.0)
USUAL_PASS_MARK = 0.5
_USUAL_STEPS = (1, 0.5, 0.25, 0.125, 0.1, 0.05)
_MOST_SCORES = 0.9


class Scale(Settings):
    """Labels stand worst first. A `scored` scale grades in points, and its two labels follow from the pass mark.

    Points are given in multiples of `step`, and count as wrong when off by more than `tolerance` of the maximum.
    """

    labels: tuple[str, ...] = tuple(TWO_WAY)
    credits: tuple[float, ...] = tuple(TWO_WAY.values())
    pass_mark: float = USUAL_PASS_MARK
    scored: bool = False
    step: float | None = None
    tolerance: float = 0.25

    @classmethod
    def from_table(cls, table: pa.Table, pass_mark: float | None = None) -> "Scale":
        """The reverse of `table`, which does not hold the pass mark."""
        [first] = table.select(["scored", "step", "tolerance"]).slice(0, 1).to_pylist()
        values = first | {"labels": table["label"].to_pylist(), "credits": table["credit"].to_pylist()}
        values["pass_mark"] = pass_mark
        return cls(**{name: value for name, value in values.items() if value is not None})

    @property
    def is_two_way(self) -> bool:
        return self.classes == TWO_WAY

    @property
    def classes(self) -> dict[str, float]:
        """The model's outputs, with their credit."""
        if self.scored:
            return {f"{level:.0%}": level for level in SCORE_LEVELS}
        return dict(zip(self.labels, self.credits, strict=True))

    @property
    def explained(self) -> str:
        """The log-odds of the expected credit, which are those of a label when it alone earns any."""
        earning = [name for name, credit in self.classes.items() if credit]
        return f"log_odds({earning[0] if len(earning) == 1 else 'credit'})"

    @property
    def passing(self) -> list[str]:
        """The best label always passes and the worst never, wherever the pass mark lies."""
        pairs = zip(self.labels, self.credits, strict=True)
        least, most = min(self.credits), max(self.credits)
        return [label for label, credit in pairs if credit > least and (self.passes(credit) or credit == most)]

    def passes(self, credit: float) -> bool:
        return credit >= least_passing_credit(self.pass_mark)

    def label_for(self, credit: float) -> str:
        """Of points that a person or a rubric gave."""
        if own := own_labels(self.labels):
            return min(own, key=lambda label: abs(self.classes[label] - credit))
        return CORRECT if self.passes(credit) else INCORRECT

    def two_way(self, answers: pa.Table) -> pa.Table:
        """The answers with `correct` for every label that passes, and `incorrect` for the others."""
        verdicts = pa.array([CORRECT if label in self.passing else INCORRECT for label in self.labels])
        labels = verdicts.take(pc.index_in(answers["label"], pa.array(self.labels)))
        return answers.set_column(answers.schema.get_field_index("label"), "label", labels)

    def labelled_by_score(self, answers: pa.Table) -> pa.Table:
        """A scoring grader passes by the pass mark, so the labels that it is compared with must too."""
        credits = pc.divide(answers["score"], answers["max_score"])
        reached = pc.greater_equal(credits, least_passing_credit(self.pass_mark))
        labels = pc.coalesce(pc.if_else(reached, CORRECT, INCORRECT), answers["label"])
        return answers.set_column(answers.schema.get_field_index("label"), "label", labels)

    def credit_of(self, row: Mapping[str, Any]) -> float:
        """What the person who graded this answer gave it."""
        return max(row["score"], 0) / row["max_score"] if self.scored else self.classes[row["label"]]

    def target(self, row: Mapping[str, Any]) -> tuple[float, ...]:
        """The probability of each class. A score is shared between the two nearest levels, which keeps its mean."""
        if self.scored:
            distances = np.abs(np.array(SCORE_LEVELS) - self.credit_of(row)) * (len(SCORE_LEVELS) - 1)
            return tuple((1 - distances).clip(min=0).tolist())
        return tuple(float(label == row["label"]) for label in self.labels)

    def is_wrong(self, row: Mapping[str, Any], predicted: str, credit: float) -> bool:
        given = self.credit_of(row) if self.scored else None
        return bool(self.are_wrong(predicted, row.get("label"), credit, given).as_py())

    def are_wrong(self, predicted: Any, label: Any, credit: Any, true_credit: Any) -> Any:
        """Takes values or Arrow columns, so that calibration and the metrics' SQL judge alike."""
        if self.scored:
            return pc.greater(pc.abs(pc.subtract(credit, true_credit)), self.tolerance + 1e-9)
        return pc.not_equal(predicted, label)

    def rounded(self, credit: float, max_score: float | None) -> float:
        """To the nearest score that can be given, which the maximum always is."""
        if not (self.step and max_score):
            return credit
        below = math.floor(credit * max_score / self.step) * self.step / max_score
        return min(below, min(below + self.step / max_score, 1.0), key=lambda option: abs(option - credit))

    def table(self) -> pa.Table:
        shared = self.model_dump(include={"scored", "step", "tolerance"})
        pairs = zip(self.labels, self.credits, strict=True)
        rows = [{"label": label, "credit": credit, "passes": label in self.passing} | shared for label, credit in pairs]
        return pa.Table.from_pylist(rows, SCALE)


def own_labels(labels: Collection[str]) -> list[str]:
    """Empty for the usual two, which have synonyms and can be told from a score. A grader of scores has those too."""
    return [] if set(labels) == set(TWO_WAY) else list(labels)


def least_passing_credit(pass_mark: float | None) -> float:
    """A hair under the pass mark, since 2.4 of 3 is 0.7999999999999999 in floating point."""
    return (USUAL_PASS_MARK if pass_mark is None else pass_mark) - 1e-9


def usual_step(scores: Sequence[float]) -> float | None:
    """The coarsest step that nearly all the scores keep to."""
    for step in _USUAL_STEPS:
        steps = np.array(scores) / step
        if np.isclose(steps, steps.round()).mean() >= _MOST_SCORES:
            return step
    return None
