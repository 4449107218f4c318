"""Which of a student's submissions count."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dateutil import parser

from asag.data import cells
from asag.data.exports.submission import Submission
from asag.data.names import answer_name, student_name
from asag.data.records import Record, counted, listed, reported_at, shown, some
from asag.data.settings import DataSettings
from asag.errors import InputError

_DAY_AND_MONTH = re.compile(r"\s*(?P<first>\d\d?)[/.-](?P<second>\d\d?)[/.-]\d\d")


class Attempt(NamedTuple):
    """`replaced` has the ids and texts of the questions that the student answered in the attempts before it."""

    where: str
    submission: Submission
    number: int = 1
    replaced: frozenset[tuple[str, str]] = frozenset()


def attempts_that_count(found: Sequence[Attempt], settings: DataSettings, notes: list[str]) -> list[Attempt]:
    """An unfinished attempt counts only for a student who finished none. The best is known only once all are graded."""
    groups = defaultdict(list)
    for attempt in found:
        groups[attempt.submission.student_id, attempt.submission.part].append(attempt)
    day_first_options = _day_first_options(found, settings.day_first)
    which, kept = settings.attempts or "last", []
    for group in groups.values():
        numbered = list(_numbered(group, day_first_options))
        eligible = [attempt for attempt in numbered if attempt.submission.finished] or numbered
        if not settings.attempts:
            earlier = (it for attempt in eligible[:-1] for it in attempt.submission.responses if it.answer.strip())
            eligible[-1] = eligible[-1]._replace(replaced=frozenset((it.question_id, it.question) for it in earlier))
        kept += {"first": eligible[:1], "last": eligible[-1:]}.get(which, eligible)
    if left_out := len(found) - len(kept):
        by_row = "" if any(it.attempt or it.serial or it.time for _, it, *_ in found) else ", by the order of the rows"
        rule = f"the {which} counts{by_row}" if which in ("first", "last") else "only the finished ones count"
        notes.append(
            f"Of several attempts, {rule}: {counted(left_out, 'attempt')} left out. "
            "--attempts takes first, last, best or all."
        )
    repeaters = [group[0].submission for group in groups.values() if len(group) > 1]
    if namesakes := [it.student_id for it in repeaters if it.student_id == it.details.get("name")]:
        notes.append(
            f"Rows with the same name were taken for one student's attempts: {listed(namesakes)}. "
            "If they are different people, use --column student_id=HEADER."
        )
    if unfinished := sum(not attempt.submission.finished for attempt in kept):
        notes.append(f"Read as far as they got: {counted(unfinished, 'unfinished attempt')}.")
    return kept


def unless_a_retry_is_empty(records: Iterable[Record], notes: list[str]) -> Iterator[Record]:
    """Opening a quiz again can hand in an empty attempt. Only the questions that are graded count."""
    wrote, blanks = set(), []
    for record in records:
        row = record.cells
        if row.get("is_retry") and row["answer"].strip():
            wrote.add(row["student_id"])
        elif row.get("is_retry"):
            blanks.append(row)
        yield record
    if emptied := {row["student_id"]: student_name(row) for row in blanks if row["student_id"] not in wrote}:
        raise InputError(
            f"The last attempt is empty, and an earlier one is not, for {listed(list(emptied.values()))}. Say which "
            "counts: --attempts best grades every attempt and takes the highest, and --attempts last gives them 0."
        )
    if lost := [answer_name(row) for row in blanks if row["was_answered"]]:
        notes.append(f"Blank in the last attempt, though not before: {some(lost, '; ')}. See --attempts best.")


def _numbered(group: list[Attempt], day_first_options: list[bool]) -> Iterator[Attempt]:
    if all(attempt.submission.attempt.strip() for attempt in group):
        numbers = [_whole(attempt.where, attempt.submission.attempt) for attempt in group]
        if len(set(numbers)) < len(numbers):
            raise InputError(f"{group[-1].where}: this student's attempt stands twice. See also {group[0].where}.")
        yield from sorted(
            (it._replace(number=n) for it, n in zip(group, numbers, strict=True)), key=lambda it: it.number
        )
    else:
        yield from (
            attempt._replace(number=number) for number, attempt in enumerate(_in_order(group, day_first_options), 1)
        )


def _in_order(group: list[Attempt], day_first_options: list[bool]) -> list[Attempt]:
    if all(attempt.submission.serial.strip() for attempt in group):
        return sorted(group, key=lambda attempt: _whole(attempt.where, attempt.submission.serial))
    if len(group) == 1 or not all(attempt.submission.time.strip() for attempt in group):
        return group
    first, *others = (sorted(group, key=lambda attempt: _moment(attempt, day_first)) for day_first in day_first_options)
    if any(order != first for order in others):
        raise InputError(
            f"{group[-1].where}: which attempt is the later depends on whether {shown(group[-1].submission.time)} "
            "begins with the day. Say so with --set data.day_first=true or false."
        )
    return first


def _day_first_options(found: Sequence[Attempt], day_first: bool | None) -> list[bool]:
    """Whether the day may come first in this file's dates. One such as 25/02 settles it."""
    if day_first is not None:
        return [day_first]
    dates = [date for attempt in found if (date := _DAY_AND_MONTH.match(attempt.submission.time))]
    months = {True: "second", False: "first"}
    return [option for option, month in months.items() if all(int(it[month]) <= 12 for it in dates)] or [True, False]


def _moment(attempt: Attempt, day_first: bool) -> tuple[int, ...]:
    typed = attempt.submission.time
    # Both libraries would apply the day's place to 2026-02-03 too.
    day_first = day_first and bool(_DAY_AND_MONTH.match(typed))
    try:
        return parser.parse(typed, dayfirst=day_first, ignoretz=True).timetuple()[:6]
    except (ValueError, OverflowError):
        # It knows the months of other languages, and is slow to start.
        from dateparser import parse

    order = {"DATE_ORDER": "DMY" if day_first else "MDY"} if _DAY_AND_MONTH.match(typed) else {}
    if not (moment := parse(typed, settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"], **order})):
        raise InputError(
            f"{attempt.where}: {shown(typed)} is no date, so this student's attempts cannot be put in order. "
            "Write it as 2026-03-31 14:05, or delete the attempts that should not count."
        )
    return moment.timetuple()[:6]


def _whole(where: str, typed: str) -> int:
    with reported_at(where):
        return cells.attempt(typed) or 0
