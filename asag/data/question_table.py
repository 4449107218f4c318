"""The second table, which says what to grade, against which references and criteria, and for how many points."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from unicodedata import normalize

from asag.data import cells
from asag.data.columns import SYNONYMS, Layout, numbered_references, plain
from asag.data.files import read_sheet
from asag.data.files.sheet import COMPLETE, WantedTable, without_summary
from asag.data.names import question_name
from asag.data.records import Record, counted, listed, reported_at, shown, some
from asag.data.rubrics import checked_criteria, maximum_of
from asag.data.skeleton import COUNTS
from asag.data.storage import stored_file
from asag.errors import InputError
from asag.tables import CORRECT, Row
from asag.text.values import with_tolerance

# Here "Answer" is the reference, and "Points" the maximum.
_SYNONYMS = {
    "question_id": (*SYNONYMS["question_id"], "id", "number", "no"),
    "question": (*SYNONYMS["question"], "text"),
    "reference": (*SYNONYMS["reference"], "answer", "key"),
    "references": SYNONYMS["references"],
    "max_score": (*SYNONYMS["max_score"], "points", "marks", "weight", "score", "max"),
    "criterion": ("criteria", "rubric item", "key element"),
    "tolerance": (),
    "include": ("grade", "graded", "to grade", "use"),
}
_COLUMN_OF = {plain(header): column for column, synonyms in _SYNONYMS.items() for header in (column, *synonyms)}
_OF_ANSWERS = {plain(header) for header in (*SYNONYMS["answer"], "student id", "label")}


class Asked(NamedTuple):
    """A question as the answers name it."""

    question_id: str | None
    text: str | None


@dataclass
class Question:
    where: str
    question_id: str | None
    text: str | None
    include: bool
    points: float | None
    references: list[str] = field(default_factory=list)
    criteria: list[Row] = field(default_factory=list)
    has_own_row: bool = True


class QuestionTable(NamedTuple):
    """`unread` says which of its columns were not read, if any."""

    questions: list[Question]
    unread: list[str]


def read_questions(location: str, encoding: str | None, notes: list[str]) -> QuestionTable:
    """Further rows for one question add references or criteria."""
    sheet = read_sheet(stored_file(location), WantedTable(_rank_header, encoding, is_ours=True))
    if not sheet.headers:
        raise InputError(f"{location} is empty. `asag check DATA --write-questions FILE` writes one to fill in.")
    notes += sheet.notes
    with reported_at(location):
        layout = _find_layout(sheet.headers)
    found: dict[str, Question] = {}
    unstated, some_say_yes, of_criteria = [], False, []
    for where, row in without_summary(sheet, notes):
        with reported_at(where):
            given = layout.cells(row)
            if cells.text("criterion", given.get("criterion")):
                of_criteria.append((_question(where, given | {"max_score": None}), given))
                continue
            question = _question(where, given)
            first = found.setdefault(repr((question.question_id, _words(question.text))), question)
            stated = bool(cells.text("include", given.get("include")))
            some_say_yes |= stated and question.include
            if first is question and not stated:
                unstated.append(where)
            if question.points not in (None, first.points) or (stated and question.include != first.include):
                raise InputError(f"this question's points or its `include` differ from those at {first.where}.")
            first.references += _with_tolerance(given)
    if some_say_yes and unstated:
        raise InputError(f"{unstated[0]}: `include` is empty here, and yes in other rows. Write yes or no.")
    return QuestionTable(_with_criteria(list(found.values()), of_criteria, notes), _on_unread(location, layout))


def _with_tolerance(given: Row) -> list[str]:
    """It becomes part of each reference, as in "9.8 m/s ± 2%"."""
    references, tolerance = cells.references(given), cells.text("tolerance", given.get("tolerance"))
    joined = [with_tolerance(it, tolerance) for it in references] if tolerance else references
    if tolerance and not (joined and all(joined)):
        raise InputError("a tolerance is a number or a percentage, in a row whose reference is a number and its unit.")
    return [it for it in joined if it]


def _with_criteria(questions: list[Question], rows: list[tuple[Question, Row]], notes: list[str]) -> list[Question]:
    """A criterion's row need name its question only by the id or by the text. The question's own points are the cap."""
    typed = defaultdict(list)
    for named, given in rows:
        same = [it for it in questions if named.question_id in (None, it.question_id)]
        same = [it for it in same if _words(it.text) == _words(named.text) or (named.question_id and len(same) == 1)]
        if len(same) > 1:
            raise InputError(f"{named.where}: this criterion fits {same[0].where} and {same[1].where}. Give its id.")
        question = same[0] if same else replace(named, has_own_row=False)
        questions += [] if same else [question]
        if not named.include and question.include:
            raise InputError(f"{named.where}: `include` is for a whole question. To drop a criterion, delete its row.")
        question.references += [it for it in cells.references(given) if it not in question.references]
        typed[question.where].append((named.where, given["criterion"], given.get("max_score")))
    for question in (it for it in questions if it.where in typed and it.include):
        question.criteria = criteria = checked_criteria(typed[question.where])
        with reported_at(question.where):
            question.points = cap = maximum_of(criteria, question.points)
        earning = sum(max(it["points"], 0) for it in criteria)
        note = f"The question {_names([Asked(question.question_id, question.text)])} is worth {cap:g} points"
        differs = f", though its criteria add up to {earning:g}" * (earning > 0 and abs(earning - cap) > 0.02)
        notes.append(f"{note}, by a rubric of {len(criteria)}{differs}.")
    return questions


def _on_unread(location: str, layout: Layout) -> list[str]:
    if not layout.unread:
        return []
    advice = {"question_id": "the questions' ids", "reference": "the model answers", "max_score": "their points"}
    filled = {*layout.columns, *(["reference"] if layout.numbered_references or "references" in layout.columns else [])}
    headings = [f"`{column}` for {meaning}" for column, meaning in advice.items() if column not in filled]
    renaming = f" To have one read, rename it: {', '.join(headings)}." if headings else ""
    return [f"Columns not read in {location}: {listed(layout.unread)}.{renaming}"]


def _question(where: str, given: dict[str, Any]) -> Question:
    question_id, text = (cells.text(name, given.get(name)) for name in ("question_id", "question"))
    if not (question_id or text):
        raise InputError("the row names no question. Give its question_id or its text.")
    typed = cells.text("include", given.get("include")) or "yes"
    if not (word := cells.label_word({"1": "yes", "0": "no"}.get(typed, typed))):
        raise InputError(f"`include` is {shown(typed)}. Write yes or no.")
    points = cells.number("max_score", given.get("max_score"))
    if word == CORRECT and points is not None and points <= 0:
        raise InputError(f"the question is worth {points:g} points. Give more than 0, or set `include` to no.")
    return Question(where, question_id, text, word == CORRECT, points)


def count_asked(records: Iterable[Record]) -> Counter[Asked]:
    """How many answers each question has."""
    return Counter(_asked(row) for _, row in records)


def _asked(row: dict[str, Any]) -> Asked:
    return Asked(cells.text("question_id", row.get("question_id")), cells.text("question", row.get("question")))


def with_questions(
    records: Iterable[Record], asked: Counter[Asked], table: QuestionTable, notes: list[str]
) -> Iterator[Record]:
    """The answers to the questions that are included, with what the table says of each."""
    matches = _match(set(asked), table.questions)
    used = {question.where for question in matches.values() if question and question.include}
    if not used:
        advice = table.unread or ["`asag check DATA --write-questions FILE` writes one that fits."]
        raise InputError(f"The questions table includes none of the answers' questions: {_names(matches)}. {advice[0]}")
    notes += table.unread
    left_out = [key for key in asked if not ((question := matches[key]) and question.include)]
    if count := sum(asked[key] for key in left_out):
        notes.append(f"Left out by the questions table: {counted(count, 'answer')} to question {_names(left_out)}.")
    for stray in (it for it in table.questions if it.include and not it.has_own_row and it.where not in used):
        raise InputError(
            f"{stray.where}: this criterion is for the question {_names([Asked(stray.question_id, stray.text)])}, "
            f"which the exam lacks. It has {_names(matches)}. Correct the row, or set `include` to no."
        )
    if unused := [it.where for it in table.questions if it.include and it.where not in used]:
        notes.append(f"{some(unused, '; ')}: no answer is to {'these questions' if unused[1:] else 'this question'}.")
    notes += [
        f"{it.where}: {shown(it.text)} was matched by its id alone, to {shown(text)}. Check that they are one question."
        for (_, text), it in sorted(matches.items(), key=str)
        if it and it.include and it.text and text and _words(it.text) != _words(text)
    ]
    without_points = set()
    for where, row in records:
        if (question := matches[_asked(row)]) and question.include:
            with reported_at(where):
                row = row | _supplied(question, row)
                has_context = row.get("platform") or cells.text("question", row["question"]) or cells.references(row)
                has_context = has_context or question.criteria
                if cells.number("max_score", row.get("max_score")) is None:
                    without_points.add(question.where)
            if not has_context:
                raise InputError(" ".join([f"{question.where} has neither a question nor a reference.", *table.unread]))
            yield Record(where, row)
    if without_points and any(question.points for question in table.questions):
        notes.append(f"{some(sorted(without_points), '; ')}: this question has no points, though others have.")


def _match(asked: set[Asked], questions: list[Question]) -> dict[Asked, Question | None]:
    """By text where that is unique on both sides, since a spreadsheet turns the ids 007 and 1.10 into 7 and 1.1."""
    times_asked = Counter(_words(text) for _, text in asked)
    with_text, with_id, matches = defaultdict(list), defaultdict(list), {}
    for question in questions:
        with_text[_words(question.text)].append(question)
        with_id[question.question_id].append(question)
    for question_id, text in asked:
        by_text, by_id = with_text[_words(text)] if text else [], with_id[question_id] if question_id else []
        unique = len(by_text) == 1 and (times_asked[_words(text)] == 1 or not by_text[0].question_id)
        found = by_text if unique else by_id
        if len(found) > 1:
            raise InputError(f"{found[1].where}: the question_id {shown(question_id)} also stands at {found[0].where}.")
        matches[Asked(question_id, text)] = found[0] if found else None
    return matches


def _supplied(question: Question, row: dict[str, Any]) -> dict[str, Any]:
    supplied: dict[str, Any] = {"question": question.text or row.get("question")}
    if question.references:
        supplied |= {"reference": None, "references": question.references, "numbered_references": []}
    if question.criteria:
        supplied["criteria"] = question.criteria
    if question.points is not None:
        own = cells.number("max_score", row.get("max_score"))
        if own not in (None, question.points) and cells.text("score", row.get("score")):
            raise InputError(f"this score is out of {own:g}, but {question.where} gives {question.points:g} points.")
        supplied["max_score"] = question.points
    return supplied


def _words(text: str | None) -> str:
    return " ".join(normalize("NFC", text or "").casefold().split())


def _names(keys: Iterable[Asked]) -> str:
    names = {question_name({"question_id": it.question_id, "question": it.text}) for it in keys}
    return some(sorted(names))


def _rank_header(headers: Sequence[str]) -> int:
    """A workbook may hold the answers too, on a sheet that shares these headers."""
    names = set(map(plain, headers))
    columns = {_COLUMN_OF[name] for name in names if name in _COLUMN_OF}
    complete = len(columns) > 1 and columns & {"question_id", "question"} and not names & _OF_ANSWERS
    return COMPLETE + len(columns) if complete else len(columns)


def _find_layout(headers: Sequence[str]) -> Layout:
    columns: dict[str, int] = {}
    for position, header in enumerate(headers):
        if (column := _COLUMN_OF.get(plain(header))) and columns.setdefault(column, position) != position:
            both = [headers[columns[column]], header]
            raise InputError(f"the headers {listed(both)} could each be the {column!r} column. Rename one.")
    if not columns.keys() & {"question_id", "question"}:
        raise InputError(f"no 'question_id' or 'question' column among {listed(headers)}. Rename the one that is.")
    references = numbered_references(dict(enumerate(headers)))
    read = {*columns.values(), *references}
    unread = [header for at, header in enumerate(headers) if at not in read and header.strip() not in ("", *COUNTS)]
    return Layout(columns, references, [], {}, unread)
