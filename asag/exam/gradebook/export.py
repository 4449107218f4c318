"""A run's grades go out to people: as a gradebook, as a platform's import, or as a sample to grade."""

from pathlib import PurePosixPath

from asag.data.records import counted
from asag.errors import InputError
from asag.exam.gradebook.sheets import answer_rows, change_rows, sample_rows
from asag.exam.gradebook.totals import answers_with_students, remarks_on_totals, student_rows, student_totals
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
_THRESHOLDS = "FROM thresholds WHERE seen_question IN (SELECT seen_question FROM grades)"
_HOW_TO_CORRECT = (
    "To correct a grade, write a label or the points under `correction`. `accept` confirms the grade, `EX` excuses the "
    "student from the question, and `withdraw` removes an earlier correction. What you type under `feedback` is kept "
    "as a comment. Then run `asag review RUN FILE`, and export again: the totals here are not formulas."
)


def export_grades(
    run: RunFolder, to: str, platform: str | None, item: str | None, overwrite: bool, draft: bool = False
) -> list[str]:
    """Returns what the user must be told."""
    if platform and not to.lower().endswith(".csv"):
        raise InputError(f"{platform.title()} imports CSV, so give a name that ends in .csv.")
    with open_book(run) as book, connect(book.tables) as database:
        manifest, unfinished = book.manifest, book.unfinished
        if platform and unfinished and not draft:
            raise InputError(
                f"These grades are not ready to upload. {unfinished} Go on with `asag mark {run}`, or give --draft."
            )
        untrained, answers = UNTRAINED in manifest.caveats, answers_with_students(database, manifest)
        totals, changes = student_totals(answers), change_rows(database)
        remarks = [*who_graded(database), *remarks_on_totals(answers, totals), *manifest.caveats_of(["grade"])]
        if draft or (unfinished and manifest.marked):
            cause = unfinished if unfinished and remarks[0] not in unfinished else ""
            remarks.append(f"This is a draft, and releases nothing. {cause}".strip())
        if changes:
            remarks.append(f"The gradebook lists {counted(len(changes), 'change')} since the first release.")
        if platform:
            caveat = " (untrained grader)" if untrained and unfinished else ""
            column, advice = upload(platform, totals, item, PurePosixPath(run.root).name, caveat)
            sheets, remarks = {"Upload": column}, remarks + advice
        else:
            students = student_rows(totals, UNTRAINED if untrained else _unless_proven(database))
            sheets = {"Answers": answer_rows(database), "Students": students, "Changes": changes}
            thresholds = [] if manifest.marked else list(rows(database, _THRESHOLDS))
            if to.lower().endswith(".xlsx"):
                about = [*remarks, *review_notes(thresholds), _HOW_TO_CORRECT]
                sheets["About"] = [{"About these grades": remark} for remark in about]
            remarks += bound_notes(thresholds)
        written = write_sheets(to, {name: sheet for name, sheet in sheets.items() if sheet}, overwrite)
        return [f"Wrote {' and '.join(written)}.", *remarks, *([] if draft else book.release())]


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
