"""The commands that mark an exam, and regrade one that has been released."""

import sys
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Annotated, Any

from typer import Argument, Option

from asag.cli.options import Model, Overwrite, Run, given_only, takes_settings
from asag.errors import GraderError, InputError, JobError
from asag.terminal import show

_SOURCE_HELP = "A table of answers or a quiz export, with --out. Or a run folder, to go on with."


@takes_settings
def mark(
    values: dict[str, Any],
    source: Annotated[str, Argument(metavar="DATA|RUN", help=_SOURCE_HELP)],
    out: Annotated[str | None, Option("--out", metavar="RUN", help="The folder that keeps the marks.")] = None,
    model: Model = None,
    max_error: Annotated[
        float | None, Option("--max-error", help="The share of all grades that may be wrong. At first, 0.05.")
    ] = None,
    confidence: Annotated[float | None, Option("--confidence", help="Of the proof. At first, 0.9.")] = None,
    no_proof: Annotated[bool, Option("--no-proof", help="Stop at an estimate, which takes fewer marks.")] = False,
    earlier: Annotated[
        list[str] | None, Option("--earlier", metavar="RUN", help="Start from an earlier exam's marks.")
    ] = None,
    free_order: Annotated[
        bool, Option("--free-order", help="Ask the most useful answer next, whatever its question.")
    ] = False,
    twice: Annotated[
        float, Option("--mark-twice", metavar="SHARE", min=0, max=1, help="Of the marked answers, for a second marker.")
    ] = 0.0,
    port: Annotated[int, Option("--port", min=0, max=65535, help="Default: any that is free.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Mark some of an exam's answers in the browser, and have the rest graded within an error that you state."""
    from asag.data.records import counted
    from asag.exam.page.actions import Actions
    from asag.exam.page.server import listen, serve
    from asag.exam.preparing import changed_grades, finish_grading, is_ready, read_exam, take_earlier_marks
    from asag.exam.reader import PATIENCE
    from asag.exam.settings import checked_aim
    from asag.exam.stored import StoredMarking
    from asag.metrics.marking import marking_notes, small_class_note
    from asag.progress import Progress
    from asag.runs.folder import RunFolder
    from asag.runs.lock import locked
    from asag.runs.manifest import MANIFEST, read_manifest

    if no_proof and confidence is not None:
        raise InputError("--no-proof asks for no proof, and --confidence for one. Give one of them.")
    aim: dict[str, Any] = {"max_error": max_error, "confidence": confidence}
    aim = {name: value for name, value in aim.items() if value is not None} | ({"confidence": None} if no_proof else {})
    checked_aim(aim)
    run = RunFolder(out or source)
    if not out and not run.exists(MANIFEST):
        raise InputError(f"{source} is not a run folder. If it holds answers, add --out and a folder for the marks.")
    values |= given_only({"data.path": out and source, "model": model})
    try:
        with listen(port) as listening:
            before = [] if not (values or overwrite) and is_ready(run) else read_exam(run, values, overwrite, PATIENCE)
            with locked(run), ThreadPoolExecutor(1) as beside:
                if earlier:
                    take_earlier_marks(run, earlier)
                # A grading that was left unfinished has had its wait.
                patience = 0 if read_manifest(run).is_grading else PATIENCE
                with Progress() as progress:
                    stored = StoredMarking(run, aim, progress, free_order=free_order, patience=patience)
                if earlier:
                    taken = int((stored.exam.sizes == 0).sum())
                    print(f"Starting from {counted(taken, 'earlier mark')} of these questions.")
                for note in (changed_grades(stored, before) if before else []) + small_class_note(stored.progress):
                    show(note)
                title = stored.manifest.settings["title"] or run.root.rpartition("/")[2]
                grading = cache(partial(beside.submit, finish_grading, run))
                with stored.reading_on(PATIENCE, then=grading):
                    serve(Actions(stored, title, twice), listening, _announce)
                stored.catch_up(fully=True)
                with stored.turn():
                    print("", *marking_notes(stored.save(with_reasons=True)), sep="\n")
                if failure := stored.reader.failure:
                    raise failure
                if stored.reader.waiting:
                    print(f"The grader has yet to read {counted(len(stored.reader.waiting), 'text')}.")
                else:
                    grading().result()
    except GraderError as error:
        raise JobError(f"{error} `asag grade` lists the answers that it fails on.") from None
    print(f"To go on: asag mark {run}\nFor the gradebook: asag export {run} --to grades.xlsx")


def regrade(
    run: Run,
    code: Annotated[str | None, Option("--confirm", metavar="CODE", help="Make the changes that were listed.")] = None,
    marker: Annotated[str | None, Option("--marker", help="Who asks for the regrade.")] = None,
) -> None:
    """List the released grades that today's marks, key and points would change. Then change them, with --confirm."""
    from getpass import getuser

    from asag.data.names import answer_name
    from asag.data.records import counted
    from asag.exam.stored import open_book
    from asag.runs.folder import RunFolder

    with open_book(RunFolder(run)) as book:
        if code:
            return show(book.regrade(code, marker or getuser()))
        found, code = book.regrade_preview()
        book.show_guesses([row["key"] for row in found], marker or getuser())
        names = {row["student_id"]: row["name"] for row in book.run.dataset("students").to_table().to_pylist()}
        for row in found:
            answer = book.standings.answers[row["key"]]
            old = f"{row['old_points']:g} of {book.standings.of(row['key']).max_points:g}"
            name = answer_name(answer | {"name": names.get(answer["student_id"])})
            show(f"{name}: {old} would be {row['points']:g} of {row['max_points']:g}")
        show(f"A regrade would change {counted(len(found), 'released grade')}.")
        if found:
            show(f"To make these changes: asag regrade {book.run} --confirm {code}")
    return None


def _announce(address: str) -> None:
    print(f"Mark at {address}\nEach mark is saved at once. Press Ctrl-C to stop.", flush=True)
    if sys.stdout.isatty():
        webbrowser.open(address)
