"""A whole question on one screen: its answers in groups by guess and by likeness."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from asag.exam.grades import Grade
from asag.exam.stored import StoredMarking
from asag.tables import Row
from asag.text.alike import alike_groups

# No more is accepted at once than a person will read.
_MOST_IN_A_GROUP = 25

_Guess = tuple[Grade, tuple[tuple[str, bool], ...]]


def overview(stored: StoredMarking, question: str) -> tuple[list[Row], list[Row]]:
    """The groups, and the answers that need a mark of their own and so are shown without a guess."""
    marking, exam = stored.marking, stored.exam
    is_open = marking.coverage.is_guessed & (exam.questions == exam.question_ids.index(question))
    alone = {*stored.kept_blind, *np.flatnonzero(marking.outlook.needs_a_person).tolist()}
    by_guess, apart = defaultdict[_Guess, list[Row]](list), list[Row]()
    for group in np.flatnonzero(is_open).tolist():
        key = (answer := marking.coverage.to_ask(group))["key"]
        row = {"key": key, "text": answer["answer"], "students": len(marking.covered(key))}
        row |= {"seen": stored.standings.of(key).state, "maximum": answer["max_points"]}
        own = (
            apart
            if group in alone
            else by_guess[marking.outlook.guess_of(key), tuple(marking.outlook.verdicts_of(key).items())]
        )
        own.append(row)
    ordered = sorted(by_guess.items(), key=lambda it: (-it[0][0].credit, -len(it[1])))
    groups = [
        {"grade": grade, "met": dict(met), "is_alike": is_alike, "answers": answers[start : start + _MOST_IN_A_GROUP]}
        for (grade, met), rows in ordered
        for is_alike, answers in _by_likeness(rows)
        for start in range(0, len(answers), _MOST_IN_A_GROUP)
    ]
    return groups, [row | {"pieces": _pieces(row["text"], row["text"])} for row in apart]


def _by_likeness(rows: list[Row]) -> Iterator[tuple[bool, list[Row]]]:
    """Those that are like no other come last, together."""
    found = [[rows[it] for it in group] for group in alike_groups([it["text"] for it in rows], [1] * len(rows))]
    for group in (group for group in found if group[1:]):
        yield True, [row | {"pieces": _pieces(row["text"], group[0]["text"])} for row in group]
    yield False, [row | {"pieces": _pieces(row["text"], row["text"])} for row, *others in found if not others]


def _pieces(text: str, typical: str) -> list[Row]:
    """The words and signs that the group's first answer lacks are picked out."""
    known, pieces = set(re.findall(r"\w+|\S", typical)), list[Row]()
    for piece in re.findall(r"\w+|\s+|.", text):
        differs = not (
            piece in known
            or piece.isspace()
            or (len(piece) > 2 and {piece.lower(), piece.title()} & known and piece[1:].islower())
        )
        if pieces and pieces[-1]["differs"] == differs:
            pieces[-1]["text"] += piece
        else:
            pieces.append({"text": piece, "differs": differs})
    return pieces
