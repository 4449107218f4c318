"""What people have typed into sheets goes into the ledger."""

from collections import defaultdict
from dataclasses import replace
from pathlib import PurePosixPath

from asag.data.columns import plain
from asag.data.names import answer_name
from asag.data.records import counted, reported_at, some
from asag.draws import digest
from asag.errors import InputError
from asag.exam.book import Book
from asag.exam.gradebook.filled_in import EXPORT, SAMPLE, Typed, grade_stamp, read_filled_in
from asag.exam.gradebook.marks import EXCUSED
from asag.exam.gradebook.totals import answers_with_students
from asag.runs.database import connect
from asag.runs.ledger import AFTER_GUESS, ALONE, BULK, COMMENT, EXCUSE, MARK, WITHDRAW, Change, Entry
from asag.runs.standing import Standing, Standings

# A state that no answer has.
_UNSEEN = "unseen"


def import_corrections(
    book: Book, files: list[str], encoding: str | None, marker: str | None
) -> tuple[list[str], list[str]]:
    """Stores nothing unless every file can be read whole. Returns what the user must be told, and the conflicts."""
    standings = book.standings
    with connect(book.tables) as database:
        answers = answers_with_students(database, book.manifest)
    names, former_comments = {row["key"]: answer_name(row) for row in answers}, _former_comments(standings)
    found: dict[str, tuple[str, Change]] = {}
    read, overtaken = 0, []
    for file in files:
        source, rows = PurePosixPath(file.partition("?")[0]).name, []
        for row in read_filled_in(file, encoding, answers, book.scale):
            said = row.answer["question_id"], plain(row.answer["answer"]), tuple((row.comment or "").split())
            if row.origin == EXPORT and not row.state and said in former_comments:
                row = row._replace(comment=None)
            rows += [row] if row.kind != COMMENT or row.comment is not None else []
        if not rows:
            raise InputError(f"{file} holds no correction. Write a label or the points under `correction`.")
        read += len(rows)
        for row in rows:
            key = row.answer["key"]
            if not (change := _change(row, standings, marker, source)):
                overtaken += [] if _stands(row, standings.of(key)) else [names[key]]
                continue
            other_source, other = found.setdefault(key, (source, change))
            if replace(other, id=change.id, seen=change.seen) != change:
                raise InputError(
                    f"{other_source} and {source} give {names[key]} different grades or comments. Nothing was stored. "
                    "Review them one at a time, each with its --marker."
                )
            # What the ledger would refuse is refused before any file is stored.
            with reported_at(names[key]):
                standings.receipt_for([change], marker, source)

    before, by_source = {key: standings.of(key) for key in found}, defaultdict(list)
    for source, change in found.values():
        by_source[source].append(change)
    stored = [entry for source, changes in by_source.items() for entry in book.write(changes, marker, source).stored]
    replaced = [it for it in stored if not it.conflict and it.kind != COMMENT and before[it.key].mark]
    conflicts = [
        f"  {names[it.key]}\n    stands: {_met(it, standings)}\n    waits:  {it}" for it in stored if it.conflict
    ]
    new = len(stored) - len(replaced) - len(conflicts)
    notes = [
        f"Read {counted(read, 'correction')}: {new:,} new, {len(replaced):,} in place of a person's earlier grade."
    ]
    notes += [f"  {names[it.key]}\n    was: {before[it.key].mark}\n    now: {it}" for it in replaced]
    if overtaken:
        notes.append(f"Stored before, so not again, though something else stands now: {some(overtaken, '; ')}.")
    if bonus := [
        f"{names[it.key]} ({it.score:g} of {it.max_score:g})" for it in stored if (it.score or 0) > it.max_score
    ]:
        notes.append(f"Above the maximum, as a bonus: {some(bonus, '; ')}.")
    return notes, conflicts


def _change(row: Typed, standings: Standings, marker: str | None, source: str) -> Change | None:
    """Without the grade or the comment that this row has brought before, so that no later mark is undone."""
    key, kind, comment = row.answer["key"], row.kind, row.comment
    sheet, grade_id, comment_id = digest(key, row.state or (source, marker)), digest(kind, row.mark), digest(comment)
    history = standings.history(key, undone=True)
    brought = {part for it in history if it.id.startswith(sheet) for part in it.id.split("-")}
    # Entries from before the ledger have no id.
    was_migrated = any((it.id, it.source, (it.label, it.score)) == ("", source, row.mark) for it in history)
    if grade_id in brought or (was_migrated and not row.state) or (kind == WITHDRAW and not standings.of(key).mark):
        kind = COMMENT
    if comment_id in brought or (comment or None) == standings.of(key).comment:
        comment = None
    if kind == COMMENT and comment is None:
        return None
    label, score = row.mark if row.mark and kind == MARK else (None, None)
    is_blind = row.origin == SAMPLE and kind == MARK
    return Change(
        key,
        kind,
        label,
        score,
        comment,
        seen=_seen(row, standings, marker, (sheet, source)),
        id=f"{sheet}-{grade_id}-{comment_id}",
        shared=is_blind,
        basis=ALONE if is_blind else BULK if row.accepts else AFTER_GUESS,
    )


def _stands(row: Typed, now: Standing) -> bool:
    given = now.mark and (now.mark.kind, now.mark.label, now.mark.score)
    wanted = None if row.kind == WITHDRAW else (row.kind, *(row.mark or (None, None)))
    return (row.kind == COMMENT or given == wanted) and row.comment in (None, now.comment or "")


def _seen(row: Typed, standings: Standings, marker: str | None, sheet_and_source: tuple[str, str]) -> str:
    """The state of the answer that the row's writer knew."""
    now = standings.of(row.answer["key"])
    own = [it for it in standings.history(row.answer["key"]) if it.kind in (MARK, COMMENT, EXCUSE, WITHDRAW)]
    if row.state:
        # Someone who goes on in a sheet knows what they typed there before.
        known = [it for it in own if (it.id.partition("-")[0], it.source) == sheet_and_source and it.marker == marker]
        goes_on = known and own[own.index(known[0]) :] == known and not now.disputes
        is_same_key = all(it.question_key == standings.answers[it.key]["question_key"] for it in known)
        return now.state if goes_on and is_same_key else row.state
    # With no state, a row is an appeal against the grade of its text, but not against a decision for this student.
    is_anothers = any(it.marker != marker and not it.shared for it in own[-1:])
    has_moved = row.shown not in (None, grade_stamp(EXCUSED if now.excused else now.label, now.points))
    return _UNSEEN if is_anothers or has_moved or now.disputes else now.state


def _met(conflict: Entry, standings: Standings) -> Entry | None:
    """The entry that stands in its way."""
    mark = standings.decision(conflict.key)
    if mark and conflict.kind != COMMENT and standings.grade_of(mark) != standings.grade_of(conflict):
        return mark
    return next((it for it in reversed(standings.history(conflict.key)) if it.comment and not it.conflict), mark)


def _former_comments(standings: Standings) -> set[tuple[str, str, tuple[str, ...]]]:
    """A sheet from before the ledger shows a comment beside every answer of nearly the same text."""
    former = ((standings.answers.get(it.key), it.comment or "") for it in standings.entries if not it.id)
    return {(row["question_id"], plain(row["answer"]), tuple(comment.split())) for row, comment in former if row}
