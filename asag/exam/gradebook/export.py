"""A run's grades go out to people: as a gradebook, a platform's import, students' pages, or a sample to grade."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from asag.data.names import question_name
from asag.data.records import counted
from asag.errors import InputError
from asag.exam.gradebook.feedback import Feedback
from asag.exam.gradebook.sheets import answer_rows, change_rows, criterion_rows, question_rows, sample_rows
from asag.exam.gradebook.students import student_pages
from asag.exam.gradebook.totals import answers_with_students, remarks_on_totals, student_rows, student_totals
from asag.exam.gradebook.uploads import upload
from asag.exam.gradebook.words import Words, read_words
from asag.exam.learning.impressions import NOT_READ_YET
from asag.exam.stored import open_book
from asag.locations import without_credentials
from asag.metrics.marking import marking, marking_notes
from asag.review.notes import UNTRAINED, bound_notes, review_notes
from asag.runs.database import Database, connect, rows
from asag.runs.folder import RunFolder
from asag.runs.manifest import graded_manifest
from asag.spreadsheets import write_folder, write_sheets
from asag.tables import Row

STUDENTS = "students"
_WHO_GRADED = f"""
    SELECT count(*) FILTER (list_contains(review_reasons, '{NOT_READ_YET}')) AS unread,
           count(*) FILTER (by_person(graded_by)) AS by_person, count(*) FILTER (graded_by LIKE '%model') AS by_model,
           count(*) FILTER (graded_by IS NULL) AS ungraded, count(*) FILTER (needs_review) AS to_review,
           (SELECT count(*) FROM unused_marks) AS orphans
    FROM standing
"""
_THRESHOLDS = "FROM thresholds WHERE seen_question IN (SELECT seen_question FROM grades)"
_HOW_TO_CORRECT = (
    "To correct a grade, write a label or the points under `correction`. `accept` confirms the grade, `EX` excuses the "
    "student from the question, and `withdraw` removes an earlier correction. What you type under `feedback` is kept "
    "as a comment. Then run `asag review RUN FILE`, and export again: the totals here are not formulas."
)


@dataclass(frozen=True)
class Export:
    """`to` is a file, or for students a folder. `audience` is students or a platform, and None for the gradebook."""

    to: str
    audience: str | None = None
    item: str | None = None
    overwrite: bool = False
    draft: bool = False
    model_answers: bool = False
    words: str | None = None

    def check(self) -> None:
        suffix = PurePosixPath(self.to).suffix.lower()
        if self.audience == STUDENTS and suffix in (".csv", ".xlsx", ".html"):
            raise InputError("Each student gets a file of their own, so give --to the name of a folder.")
        if self.audience not in (None, STUDENTS) and suffix != ".csv":
            raise InputError(f"{str(self.audience).title()} imports CSV, so give a name that ends in .csv.")
        if self.model_answers and self.audience != STUDENTS:
            raise InputError("--model-answers is for the students' pages, so it needs --for students.")


def export_grades(run: RunFolder, export: Export) -> list[str]:
    """Returns what the user must be told."""
    export.check()
    words = read_words(export.words)
    with open_book(run) as book, connect(book.tables) as database:
        manifest, unfinished, name = book.manifest, book.unfinished, PurePosixPath(run.root).name
        if export.audience and unfinished and not export.draft:
            to_do = "hand out" if export.audience == STUDENTS else "upload"
            raise InputError(
                f"These grades are not ready to {to_do}. {unfinished} Go on with `asag mark {run}`, or give --draft."
            )
        untrained, answers = UNTRAINED in manifest.caveats, answers_with_students(database, manifest)
        totals, changes = student_totals(answers), change_rows(database)
        feedback = Feedback(answers, book.criterion_grades(), words)
        # A marking has grades of its own.
        caveats = manifest.caveats_of([] if manifest.marked else ["grade"])
        remarks = [*who_graded(database), *remarks_on_totals(answers, totals), *caveats]
        if export.draft or (unfinished and manifest.marked):
            cause = unfinished if unfinished and remarks[0] not in unfinished else ""
            remarks.append(f"This is a draft, and releases nothing. {cause}".strip())
        if changes:
            remarks.append(f"The gradebook lists {counted(len(changes), 'change')} since the first release.")
        if export.audience == STUDENTS:
            title = export.item or manifest.settings["title"] or name
            pages = student_pages(totals, feedback, words, title, export.draft, export.model_answers)
            write_folder(export.to, pages, export.overwrite)
            written = [f"{counted(len(pages), 'page')} to {without_credentials(export.to)}"]
        elif export.audience:
            caveat = " (untrained grader)" if untrained and unfinished else ""
            told = [it | {"feedback": _all_feedback(it["answers"], feedback, words)} for it in totals]
            column, advice = upload(export.audience, told, export.item, name, caveat)
            written, remarks = write_sheets(export.to, {"Upload": column}, export.overwrite), remarks + advice
        else:
            students = student_rows(totals, UNTRAINED if untrained else _unless_proven(database))
            sheets = {"Answers": answer_rows(database, feedback), "Students": students, "Changes": changes}
            sheets["Criteria"] = criterion_rows(answers, feedback.criteria)
            thresholds = [] if manifest.marked else list(rows(database, _THRESHOLDS))
            if export.to.lower().endswith(".xlsx"):
                about = [*remarks, *review_notes(thresholds), _HOW_TO_CORRECT]
                sheets |= {"Questions": question_rows(database), "About": [{"About these grades": it} for it in about]}
            remarks += bound_notes(thresholds)
            written = write_sheets(export.to, {title: it for title, it in sheets.items() if it}, export.overwrite)
        return [f"Wrote {' and '.join(written)}.", *remarks, *([] if export.draft else book.release())]


def _all_feedback(answers: list[Row], feedback: Feedback, words: Words) -> str:
    told = ((row, feedback.text(row)) for row in answers)
    return "\n".join(f"{words.question} {question_name(row)}: {text}" for row, text in told if text)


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
    if unread := counts["unread"]:
        remarks.append(f"The grader has yet to read {counted(unread, 'answer')}, whose grades mean nothing so far.")
    if ungraded := counts["ungraded"]:
        remarks.append(f"With no grade: {counted(ungraded, 'answer')}. Their students have no total.")
    if orphans := counts["orphans"]:
        remarks.append(f"Kept but not used, since the answer has changed or gone: {counted(orphans, 'correction')}.")
    return remarks
