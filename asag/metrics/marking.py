"""How far a marking has come, in the same words for the page, the terminal, the report and the gradebook."""

import math

import pyarrow as pa

from asag.data.records import counted
from asag.metrics.formats import percent
from asag.runs.database import Database
from asag.tables import Row

_MARKING = "SELECT *, exam IS DISTINCT FROM (FROM exam_fingerprint) AS outdated FROM marking"
_TOO_MUCH_TO_GAIN = 0.25


def marking(database: Database) -> pa.Table:
    return database.sql(_MARKING).to_arrow_table()


def marking_notes(progress: Row) -> list[str]:
    """`progress` is the row of that topic, or of the `marking` table."""
    if progress.get("outdated"):
        return ["The grades are unproven, since the answers, questions or marks have changed. Run `asag mark` again."]
    notes = [f"People have marked {progress['marked']:,} of {counted(progress['answers'], 'answer')}."]
    if progress["read"] < progress["marked"]:
        notes[0] += f" They read {progress['read']:,}, and the others have the same text."
    if progress["error"] is None:
        notes.append("There are too few marks yet to estimate how many grades are wrong, or how many marks are left.")
    else:
        low, error, high = (percent(progress[name]) for name in ("error_low", "error", "error_high"))
        notes.append(f"About {error}% of all the grades are probably wrong (likely range: {low} to {high}%).")
    if progress["tolerance"] is not None:
        notes[-1] += f" Wrong means off by over {100 * progress['tolerance']:g}% of the question's points."
    if progress["total_error"] is not None:
        notes[-1] += f" On average, a student's total is off by about {progress['total_error']:.2f} points."
    notes.append(_verdict(progress))
    if progress["second_look"]:
        stale = counted(progress["second_look"], "answer")
        notes.append(f"Marked before the question changed: {stale}. The proof takes those marks for guesses.")
    if progress["to_review"]:
        notes.append("Some answers are unusual, or unlike any that is marked so far, and so are still to review.")
    return notes


def small_class_note(progress: Row) -> list[str]:
    """Even where every guess is right, this share must be drawn to rule out one error too many."""
    if progress["confidence"] is None or progress["finished"]:
        return []
    too_many = math.floor(progress["max_error"] * progress["answers"] + 1e-9) + 1
    if (least := 1 - (1 - progress["confidence"]) ** (1 / too_many)) < _TOO_MUCH_TO_GAIN:
        return []
    return [
        f"With {counted(progress['answers'], 'answer')} there is little to gain: the proof alone takes about "
        f"{least:.0%} of them, even if every guess is right. Expect to mark most of them, or allow more error."
    ]


def _verdict(progress: Row) -> str:
    goal = f"that at most {100 * progress['max_error']:g}% are wrong"
    if progress["confidence"] is None:
        done, to_do = f"It is likely, nine times in ten, {goal}, but it is unproven.", f"make it likely {goal}"
    else:
        goal = f"with {100 * progress['confidence']:g}% confidence {goal}"
        done, to_do = f"It is proven {goal}.", f"prove {goal}"
    if progress["finished"]:
        return done
    left = "more marks" if progress["marks_left"] is None else f"about {counted(progress['marks_left'], 'more mark')}"
    return f"The grades are unproven so far. It takes {left} to {to_do}."
