"""What a reader must be told about the grader, its calibration and the bound, in the terminal and in the report."""

from collections.abc import Iterable, Mapping
from typing import Any

UNTRAINED = (
    "The grader has not been trained on this course's answers, so many of its grades will be wrong. "
    "Mark some answers with `asag mark`, or name a trained grader with --model."
)


def review_notes(thresholds: Iterable[Mapping[str, Any]]) -> list[str]:
    """`thresholds` are the rows of that table for the kinds of question, seen or not, that were graded."""
    rows = list(thresholds)
    bare = list(dict.fromkeys(_kind(row) for row in rows if row["temperature"] is None))
    which = f" for {bare[0]}" if len(bare) == 1 else ""
    uncalibrated = (
        f"This grader was never calibrated{which}, so its confidence may be far too high. "
        "To learn how many of these grades are wrong, mark some with `asag mark`."
    )
    return ([uncalibrated] if bare else []) + bound_notes(rows)


def bound_notes(thresholds: Iterable[Mapping[str, Any]]) -> list[str]:
    """Those that stay worth saying after the grading, since they are about a bound that the user asked for."""
    rows, notes = list(thresholds), []
    # Only runs of formats 1 and 2 hold such a threshold.
    if any(row["requested"] and row["threshold"] is not None and not row["seen_question"] for row in rows):
        notes.append("On new questions, the bound on the error often fails. For a proof on this exam, use `asag mark`.")
    return notes + [_without_bound(row) for row in rows if row["requested"] and row["threshold"] is None]


def _kind(row: Mapping[str, Any]) -> str:
    return "the questions that it was trained on" if row["seen_question"] else "new questions"


def _without_bound(row: Mapping[str, Any]) -> str:
    cause = f"the grader errs too often, even where it is sure, on its {row['held_out']} calibration answers"
    if not row["seen_question"]:
        cause = "the grader's errors on other questions do not tell how it does on these"
    elif row["more_needed"] is None:
        cause = "the grader was calibrated on all of those questions together, and this table has only some"
    elif row["more_needed"]:
        cause = f"the grader has {row['held_out']} calibration answers, and needs at least {row['more_needed']} more"
    offer = f" The least review.max_error that it can keep to is {row['least_error']:g}." if row["least_error"] else ""
    return (
        f"Every answer to {_kind(row)} needs review. An error of at most {100 * row['max_error']:g}% "
        f"cannot be promised with {100 * row['confidence']:g}% confidence: {cause}.{offer} "
        "For a proof on these answers, mark some with `asag mark`."
    )
