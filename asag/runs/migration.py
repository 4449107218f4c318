"""Runs of formats 1 and 2 kept `corrections`, in which the latest mark held for all answers of nearly the same text."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from asag.runs import ledger
from asag.runs.ledger import Entry, ledger_table
from asag.runs.standing import Standings
from asag.scale import Scale
from asag.tables import AUDIT, MARKING, Row

FORMER_TABLES = ("corrections", "exported", "learned", "marking", "audit")


def migrated(former: Mapping[str, pa.Table], answers: list[Row], scale: Scale) -> dict[str, pa.Table]:
    """The tables that take their place, the ledger last. Every answer keeps the grade that it showed."""
    learned = {row["key"]: row for row in former["learned"].to_pylist()}
    by_key, alike = {row["key"]: row for row in answers}, defaultdict(list)
    likeness = {key: learned[key]["twins"] if key in learned else key for key in by_key}
    for key in sorted(by_key, key=lambda key: by_key[key]["answer_id"]):
        alike[likeness[key]].append(key)
    standings = Standings(answers, scale, _entries(former["corrections"], likeness, alike, bool(learned)))

    # Of the marks of one batch, the first in this order held.
    marks = [entry for key in by_key for entry in standings.history(key)]
    marks.sort(key=lambda it: (-it.batch, it.label or "~", it.score is None, it.score or 0), reverse=True)
    latest, batch = {likeness[entry.key]: entry for entry in marks}, standings.next_batch
    spread = []
    for name, mark in latest.items():
        for key in alike[name] if mark.label else ():
            if (now := standings.of(key).mark) and (now.label, now.score) == (mark.label, mark.score):
                continue
            own = replace(mark, key=key, answer_id=by_key[key]["answer_id"], shared=False, comment=None)
            # With no source, it is nobody's to undo.
            own = replace(own, batch=batch, source=None)
            is_twin = by_key[key]["twins"] == by_key[mark.key]["twins"]
            spread.append(own if is_twin else replace(own, kind=ledger.GUESS, graded_by="model"))
    standings.add(spread)

    marking = former["marking"].to_pylist()
    if len(former["exported"]) and marking and marking[0]["finished"]:
        standings.add(_released(standings, learned))
    is_split = any(
        len({by_key[key]["twins"] for key in keys}) > 1 for keys in alike.values() if _is_written(keys, by_key)
    )
    if is_split or any(it.mark and not it.certain for it in map(standings.of, by_key)):
        marking = [row | {"exam": None} for row in marking]
    return {
        "audit": _audit(former["audit"], standings, latest, alike),
        "marking": pa.Table.from_pylist(marking, MARKING),
        "ledger": ledger_table(standings.entries),
    }


def _is_written(keys: list[str], answers: Mapping[str, Row]) -> bool:
    return bool(answers[keys[0]]["answer"].strip())


def _entries(corrections: pa.Table, likeness: dict[str, str], alike: dict[str, list[str]], shared: bool) -> list[Entry]:
    """The page told its guess after each mark. The marks after the first of a batch had come ticked."""
    entries, told = list[Entry](), set()
    for row in corrections.sort_by("batch").to_pylist():
        key, name = row["key"] or "", likeness.get(row["key"], row["key"])
        row |= {"key": key, "max_score": row["max_score"] or 1.0, "id": ""}
        if row["undoes"] is not None:
            entries.append(Entry(**row, kind=ledger.UNDO))
        elif row["label"] is None:
            entries += [
                Entry(**row | {"key": it, "comment": ""}, kind=ledger.WITHDRAW) for it in alike.get(name, [key])
            ]
        else:
            basis = ledger.AFTER_GUESS
            if row["source"] == ledger.PAGE and (name, row["question_key"]) not in told:
                basis = ledger.BULK if entries and entries[-1].batch == row["batch"] else ledger.ALONE
            told.add((name, row["question_key"]))
            entries.append(Entry(**row | {"comment": row["comment"] or ""}, shared=shared, basis=basis, settles=True))
    return entries


def _released(standings: Standings, learned: Mapping[str, Row]) -> list[Entry]:
    entries, batch = [], standings.next_batch
    for key, answer in standings.answers.items():
        now = standings.of(key)
        grade = now._asdict() if now.graded_by else learned.get(key)
        if grade and grade["credit"] is not None:
            points = {"score": round(grade["credit"] * now.max_points, 6), "max_score": now.max_points}
            rest = {"answer_id": answer["answer_id"], "batch": batch, "graded_by": now.graded_by or "model"}
            entries.append(Entry(key, ledger.RELEASE, grade["label"], **points, **rest))
    return entries


def _audit(audit: pa.Table, standings: Standings, marks: dict[str, Entry], alike: dict[str, list[str]]) -> pa.Table:
    """A bet was on the one answer that the page showed of each group. After a changed key, its date is unknown."""
    answers = standings.answers
    revised = {
        answers[it.key]["question_id"]
        for it in standings.entries
        if it.key in answers and it.question_key not in (None, answers[it.key]["question_key"])
    }
    rows = audit.to_pylist()
    for row in rows:
        if row["question_key"] is None and row["twins"] in alike:
            answer = answers[marks[row["twins"]].key if row["twins"] in marks else alike[row["twins"]][0]]
            wording = "former" if answer["question_id"] in revised else answer["question_key"]
            row.update(twins=answer["twins"], question_key=wording)
    return pa.Table.from_pylist(rows, AUDIT)
