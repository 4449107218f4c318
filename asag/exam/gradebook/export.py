"""A run's grades go out to people: as a gradebook, as a platform's import, or as a sample to grade."""

from pathlib import PurePosixPath

from asag.data.records import counted
from asag.errors import InputError
from asag.exam.gradebook.sheets import answer_rows, remarks_on_totals, sample_rows, student_rows, student_totals
from asag.exam.gradebook.uploads import upload
from asag.exam.stored import open_book
from asag.metrics.marking import marking, marking_notes
from asag.review.notes import UNTRAINED, bound_notes, review_notes
from asag.runs.database import Database, connect, rows
from asag.runs.folder import RunFolder
from asag.runs.manifest import graded_manifest
from asag.spreadsheets import write_sheets

_WHO_GRADED = """
    SELECT count(*) FILTER (by_person(graded_by)) AS by_person, count(*) FILTER (graded_by LIKE '%model') AS by_model,
           count(*) FILTER (graded_by IS NULL) AS ungraded, count(*) FILTER (needs_review) AS to_review,
           (SELECT count(*) FROM unused_marks) AS orphans
    FROM final_grades
"""
_HOW_TO_CORRECT = (
    "To correct a grade, write a label or the points under `correction`; `accept` confirms it, and `withdraw` removes "
    "an earlier correction. Then run `asag review RUN FILE`, and export again: the totals here are not formulas."
)


def export_grades(run: RunFolder, to: str, platform: str | None, item: str | None, overwrite: bool) -> list[str]:
    """Returns what the user must be told."""
    if platform and not to.lower().endswith(".csv"):
        raise InputError(f"{platform.title()} imports CSV, so give a name that ends in .csv.")
    manifest = graded_manifest(run)
    with open_book(run) as book, connect(book.tables) as database:
        untrained = UNTRAINED in manifest.caveats
        totals = student_totals(database)
        remarks = [*who_graded(database), *remarks_on_totals(database, totals), *manifest.caveats_of(["grade"])]
        if platform:
            column, advice = upload(
                platform, totals, item, PurePosixPath(run.root).name, " (untrained grader)" * untrained
            )
            sheets = {"Upload": column}
            remarks += advice
        else:
            sheets = {
                "Answers": answer_rows(database),
                "Students": student_rows(totals, UNTRAINED if untrained else _unless_proven(database)),
            }
            if not totals:
                del sheets["Students"]
            kinds = "FROM thresholds WHERE seen_question IN (SELECT seen_question FROM grades)"
            thresholds = [] if manifest.marked else list(rows(database, kinds))
            if to.lower().endswith(".xlsx"):
                about = [*remarks, *review_notes(thresholds), _HOW_TO_CORRECT]
                sheets["About"] = [{"About these grades": remark} for remark in about]
            remarks += bound_notes(thresholds)
        written = f"Wrote {' and '.join(write_sheets(to, sheets, overwrite))}."
        return [written, *remarks, *book.release()]


def _unless_proven(database: Database) -> str | None:
    """A CSV has no sheet of remarks, so the estimate of a marking that was stopped early goes beside the totals."""
    for progress in marking(database).to_pylist():
        if progress["outdated"] or progress["second_look"] or not (progress["finished"] and progress["confidence"]):
            return " ".join(marking_notes(progress))
    return None


def export_sample(run: RunFolder, to: str, per_question: int, overwrite: bool) -> int:
    graded_manifest(run)
    with connect(run.datasets()) as database:
        sample = sample_rows(database, per_question)
    if not sample:
        raise InputError(f"A person has already graded every answer in {run} that is not blank.")
    write_sheets(to, {"Sample": sample}, overwrite)
    return len(sample)


def who_graded(database: Database) -> list[str]:
    [counts] = rows(database, _WHO_GRADED)
    remarks = [
        f"People graded {counted(counts['by_person'], 'answer')}, and the model {counts['by_model']:,}. "
        f"Still to review: {counts['to_review']:,}."
    ]
    for progress in marking(database).to_pylist():
        remarks = marking_notes(progress)
    if ungraded := counts["ungraded"]:
        remarks.append(f"With no grade: {counted(ungraded, 'answer')}. Their students have no total.")
    if orphans := counts["orphans"]:
        remarks.append(f"Kept but not used, since the answer has changed or gone: {counted(orphans, 'correction')}.")
    return remarks
