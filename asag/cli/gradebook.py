"""The commands for course staff: a sample to grade, corrections in, and grades out. None starts Ray."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from asag.cli.options import Encoding, Replace, Run
from asag.errors import JobError
from asag.terminal import show

To = Annotated[str, Option("--to", metavar="FILE", help="The .xlsx or .csv file to write.")]


class Audience(StrEnum):
    STUDENTS = "students"
    CANVAS = "canvas"
    MOODLE = "moodle"


def sample(
    run: Run,
    to: To,
    per_question: Annotated[int, Option("--per-question", min=1, help="Answers to each question.")] = 10,
    overwrite: Replace = False,
) -> None:
    """Write a varied sample of the answers that no person has graded yet, to grade and then train on."""
    from asag.exam.gradebook.export import export_sample
    from asag.runs.folder import RunFolder

    count = export_sample(RunFolder(run), to, per_question, overwrite)
    show(f"Wrote {count:,} answers to {to}.")
    show("Under `correction`, give each a label, such as correct or incorrect, or its points. Then run `asag review`.")


def review(
    run: Run,
    files: Annotated[list[str], Argument(metavar="FILE...", help="From `asag export`, `asag sample`, or your own.")],
    encoding: Encoding = None,
    marker: Annotated[str | None, Option("--marker", help="Who gave these grades.")] = None,
) -> None:
    """Store the grades and comments that people have typed into sheets."""
    from asag.exam.gradebook.corrections import import_corrections
    from asag.exam.gradebook.export import who_graded
    from asag.exam.stored import open_book
    from asag.runs.database import connect
    from asag.runs.folder import RunFolder

    with open_book(RunFolder(run)) as book:
        notes, conflicts = import_corrections(book, files, encoding, marker)
        with connect(book.tables) as database:
            show(*notes, *who_graded(database))
    if conflicts:
        opening = "These rows differ from what someone else has given meanwhile. They are kept, but do not stand yet:"
        advice = "Settle them under Look up in `asag mark`, or export again and write the decision under `correction`."
        raise JobError("\n".join([opening, *conflicts, advice]))


def export(
    run: Run,
    to: Annotated[str, Option("--to", metavar="PATH", help="An .xlsx or .csv file. For students, a folder.")],
    audience: Annotated[
        Audience | None, Option("--for", help="Write a page for each student, or the CSV that a platform imports.")
    ] = None,
    item: Annotated[
        str | None, Option("--item", help="With --for, the name of the column or the pages' title.")
    ] = None,
    draft: Annotated[bool, Option("--draft", help="Release nothing, and allow --for with unfinished grades.")] = False,
    model_answers: Annotated[bool, Option("--model-answers", help="Show them on the students' pages.")] = False,
    words: Annotated[
        str | None, Option("--words", metavar="FILE", help="The fixed words of feedback and pages, in your language.")
    ] = None,
    overwrite: Replace = False,
) -> None:
    """Write the gradebook, an upload or students' pages. This releases the grades of a finished marking."""
    from asag.exam.gradebook.export import Export, export_grades
    from asag.runs.folder import RunFolder

    show(
        *export_grades(
            RunFolder(run), Export(to, audience and audience.value, item, overwrite, draft, model_answers, words)
        )
    )
