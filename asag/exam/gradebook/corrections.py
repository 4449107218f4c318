"""People's corrections, kept apart from the model's grades. Shards are only ever added, and no stage removes them."""

from pathlib import PurePosixPath

from asag.data.names import answer_name
from asag.data.records import counted
from asag.errors import InputError
from asag.exam.book import Book
from asag.exam.gradebook.marks import Mark, read_corrections
from asag.runs.database import connect, rows
from asag.runs.ledger import MARK, WITHDRAW, Change
from asag.runs.standing import Standing

_ANSWERS = """
    SELECT answer_id, key, max_points, graded_by, student_id, name, email, attempt, question_id, question, answer
    FROM answers JOIN final_grades USING (answer_id) LEFT JOIN students USING (student_id)
"""


def import_corrections(book: Book, files: list[str], encoding: str | None, marker: str | None = None) -> str:
    """Stores nothing unless every file can be read whole. Returns what the user must be told. Hold the run's lock."""
    scale = book.scale
    with connect(book.tables) as database:
        answers = {row["key"]: row for row in rows(database, _ANSWERS)}
        marks: dict[str, Mark] = {}
        sources: dict[str, str] = {}
        for file in files:
            found = read_corrections(file, encoding, list(answers.values()), scale)
            if not found:
                raise InputError(f"{file} holds no correction. Write a label or the points under `correction`.")
            path, _, _ = file.partition("?")
            name = PurePosixPath(path).name
            if clash := next((key for key in found if marks.get(key, found[key]) != found[key]), None):
                raise InputError(
                    f"{sources[clash]} and {name} give {answer_name(answers[clash])} different grades. "
                    "Nothing was stored. Review them one at a time, the one that should hold last."
                )
            marks |= found
            sources |= dict.fromkeys(found, name)
    new = [key for key, mark in marks.items() if _changes(mark, book.standings.of(key))]
    for source in dict.fromkeys(sources.values()):
        found = {key: marks[key] for key in new if sources[key] == source}
        book.write([Change(key, MARK if it.label else WITHDRAW, *it) for key, it in found.items()], marker, source)
    replaced = sum(answers[key]["graded_by"] in ("correction", "input") for key in new)
    changes = f"{len(new) - replaced:,} new, {replaced:,} in place of a person's earlier grade"
    return f"Read {counted(len(marks), 'correction')}: {changes}."


def _changes(mark: Mark, now: Standing) -> bool:
    if now.mark is None:
        return mark.label is not None
    return now.second_look or mark != Mark(now.mark.label, now.mark.score, mark.comment and now.comment)
