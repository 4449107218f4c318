"""Released grades stand still: each is written into the ledger, where only a person's mark or regrade outranks it."""

from collections.abc import Iterable, Iterator
from typing import Any

from asag.runs.ledger import COMMENT, REGRADE, RELEASE, SECOND, Entry
from asag.runs.standing import Standings
from asag.tables import Row


def pins(standings: Standings, grades: Iterable[Row], kind: str, marker: str | None) -> list[Entry]:
    """`grades` have the columns of `final_grades`, and their verdicts under `criteria`."""
    shared: dict[str, Any] = {"kind": kind, "batch": standings.next_batch, "marker": marker, "id": ""}
    return [
        Entry(
            key=row["key"],
            answer_id=row["answer_id"],
            label=row["grade"],
            score=row["points"],
            max_score=row["max_points"],
            graded_by=row["graded_by"],
            criteria=row["criteria"],
            **shared,
        )
        for row in grades
    ]


def is_news(standings: Standings, key: str) -> bool:
    """Whether a release has anything to say of this answer that the last one did not."""
    kinds = [entry.kind for entry in standings.history(key) if entry.kind not in (COMMENT, SECOND)]
    return kinds[-1:] != [RELEASE]


def is_released(standings: Standings, key: str) -> bool:
    """A regrade brings a new guess, which no release has vouched for."""
    return [entry.kind for entry in standings.history(key) if entry.kind in (RELEASE, REGRADE)][-1:] == [RELEASE]


def changes(standings: Standings) -> Iterator[Row]:
    """A late answer that is not yet released has no grade here."""
    for key, answer in standings.answers.items() if standings.releases else ():
        own = standings.history(key, undone=True)
        first = next((entry for entry in own if entry.kind == RELEASE), None)
        what = {"key": key, "answer_id": answer["answer_id"]}
        if not first or first.batch > standings.releases[0].batch:
            given = {"grade": first.label, "points": first.score} if first else {}
            late = {"cause": "late answer"}
            yield _since(standings, first.batch if first else standings.next_batch) | what | given | late
        later = [entry for entry in own if first and entry.batch > first.batch and entry.kind != RELEASE]
        for entry in [*later, *filter(None, map(standings.undo_of, later))]:
            old, new = (standings.resolve(key, until=batch) for batch in (entry.batch - 1, entry.batch))
            if (old.label, old.points, old.max_points) != (new.label, new.points, new.max_points):
                moved = {"old_grade": old.label, "old_points": old.points, "grade": new.label, "points": new.points}
                yield vars(entry) | _since(standings, entry.batch) | what | moved | {"cause": entry.kind}


def regraded(standings: Standings, now: Iterable[Row], unreleased: Iterable[Row]) -> list[Row]:
    """The rows of `unreleased` that differ from those that stand, with `old_grade` and `old_points`."""
    before = {row["key"]: row for row in now}
    return [
        new | {"old_grade": old["grade"], "old_points": old["points"]}
        for new in unreleased
        if (old := before[new["key"]]) and standings.of(new["key"]).released and new["graded_by"]
        if any(old[name] != new[name] for name in ("grade", "points", "max_points")) or _rubric(old) != _rubric(new)
    ]


def _rubric(grade: Row) -> set[tuple[Any, ...]]:
    return {(it["text"], it["points"], it["met"]) for it in grade["criteria"] or ()}


def _since(standings: Standings, batch: int) -> Row:
    earlier = [entry for entry in standings.releases if entry.batch < batch]
    return {"release": len(earlier), "released_at": earlier[-1].marked_at}
