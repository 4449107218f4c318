"""Which of a file's headers holds which of our columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from asag.data.records import listed
from asag.errors import InputError, unknown_name

SYNONYMS = {
    "answer_id": ("id", "response id", "submission id"),
    "question_id": ("qid", "item id", "prompt id", "question number", "question no"),
    "student_id": ("student", "student number", "student no", "user id", "username", "learner id"),
    "student_name": ("full name",),
    "email": ("email address", "student email"),
    "attempt": ("attempt number", "attempt no"),
    "corpus": ("dataset",),
    "split": ("partition", "subset"),
    "group": (),
    "question": ("question text", "prompt", "questions"),
    "reference": (
        *("reference answer", "reference text", "ref answer", "model answer", "correct answer", "right answer"),
        *("expected answer", "desired answer", "sample answer", "answer key", "solution"),
    ),
    "references": ("reference answers", "model answers"),
    "answer": (
        *("answers", "answer text", "student answer", "student answers", "student's answer", "provided answer"),
        *("response", "responses", "response text", "student response"),
    ),
    "label": ("labels", "gold label", "correct", "is correct", "correctness", "accuracy", "verdict", "result"),
    "score": ("scores", "points", "mark", "marks", "grade"),
    "max_score": (
        "maximum score",
        "max points",
        "max marks",
        "max mark",
        "points possible",
        "possible points",
        "out of",
    ),
    "human_scores": (),
    "criteria": (),
    "human_rationales": ("human rationale", "rationale", "rationales"),
}

_NUMBERED_REFERENCE = re.compile(r"(reference|referenceanswer|modelanswer)\d+")
_NUMBERED_SCORE = re.compile(r"(score|points|mark|grade|marker|rater|grader)[ _-]?\d([ _-]?score)?", re.IGNORECASE)
_MARKER_RATIONALE = re.compile(r"(?:human[ _-]?)?rationales?(?:\s*[:(\[]\s*|[ _-]*(?=\d+$))(.+?)[)\]]?", re.IGNORECASE)
_LIKE_A_QUESTION = re.compile(r".*[?？]|\d+ ?: ?\S|(question|response|answer|q)[\W_]*\d|(\S+\s+){5}\S", re.IGNORECASE)
_CONTEXT = {"question", "reference", "references", "criteria"}


def plain(name: str) -> str:
    """A header or keyword without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


_COLUMN_OF = {plain(header): column for column, synonyms in SYNONYMS.items() for header in (column, *synonyms)}
_SPELLINGS = {"rationale": "human_rationales", "rationales": "human_rationales"}


@dataclass(frozen=True)
class Layout:
    """Positions in a row. Several references, and several markers' scores and rationales, may each have a column."""

    columns: dict[str, int]
    numbered_references: list[int]
    numbered_scores: list[int]
    markers: dict[str, int]
    unread: list[str]

    def cells(self, row: Sequence[Any]) -> dict[str, Any]:
        cells = {column: row[position] for column, position in self.columns.items()}
        cells["numbered_references"] = [row[position] for position in self.numbered_references]
        cells["numbered_scores"] = [row[position] for position in self.numbered_scores]
        cells["rationales_by_marker"] = {marker: row[position] for marker, position in self.markers.items()}
        cells["name"] = cells.pop("student_name", None)
        return cells


def count_known(headers: Sequence[str], chosen: Mapping[str, str]) -> int:
    """How many different cells of a row could be headers of ours."""
    # "Correct" is a cell of the rows below the header far more often than of the header.
    known = (_COLUMN_OF.keys() - {"correct"}) | {plain(header) for header in chosen.values()}
    return sum(name in known or bool(_NUMBERED_REFERENCE.fullmatch(name)) for name in set(map(plain, headers)))


def has_answer_column(headers: Sequence[str], chosen: Mapping[str, str]) -> bool:
    names = set(map(plain, headers))
    return plain(chosen["answer"]) in names if "answer" in chosen else "answer" in map(_COLUMN_OF.get, names)


def has_context_column(headers: Sequence[str], chosen: Mapping[str, str]) -> bool:
    found = {*chosen, *(_COLUMN_OF.get(plain(header)) for header in headers)}
    return bool(found & {*_CONTEXT, "question_id"} or numbered_references(dict(enumerate(headers))))


def unread_questions(name: str, unread: Sequence[str]) -> list[str]:
    """A note on those of the headers that look like questions."""
    if not (found := [header for header in unread if _LIKE_A_QUESTION.match(" ".join(header.split()))]):
        return []
    return [
        f"{name}: these columns look like questions or answers, and were not read: {listed(found)}. "
        "To have one graded, give it the layout of the others."
    ]


def numbered_references(headers: Mapping[int, str]) -> list[int]:
    return [position for position, header in headers.items() if _NUMBERED_REFERENCE.fullmatch(plain(header))]


def find_layout(headers: Sequence[str], chosen: Mapping[str, str], joins_questions: bool = False) -> Layout:
    columns = {_our_name(column): chosen_position(headers, column, header) for column, header in chosen.items()}
    free = {position: header for position, header in enumerate(headers) if position not in columns.values()}
    for column in SYNONYMS:
        if column not in columns and (position := _usual_position(free, column)) is not None:
            columns[column] = position
    references = numbered_references(free)
    scores = [position for position, header in free.items() if _NUMBERED_SCORE.fullmatch(header.strip())]
    scores = scores if len(scores) > 1 else []
    markers = {
        match[1]: position
        for position, header in free.items()
        if (match := _MARKER_RATIONALE.fullmatch(header.strip()))
    }
    if "answer" not in columns:
        raise InputError(
            f"no 'answer' column among {listed(headers)}. Name it with --column answer=HEADER. "
            "If this is a quiz export in another language, download it in English."
        )
    has_context = references or columns.keys() & _CONTEXT
    if joins_questions and not (has_context or "question_id" in columns):
        raise InputError(
            f"no column among {listed(headers)} says which row of the questions table an answer belongs to. "
            "Name it with --column question_id=HEADER."
        )
    if not (has_context or joins_questions):
        raise InputError(
            f"no 'reference' or 'question' column among {listed(headers)}. "
            "Name one with --column reference=HEADER or --column question=HEADER, or give a table with --questions."
        )
    read = {*columns.values(), *references, *scores, *markers.values()}
    unread = [header for position, header in enumerate(headers) if position not in read and header.strip()]
    return Layout(columns, references, scores, markers, unread)


def nearest_column(header: str) -> str | None:
    """The column of ours that a mistyped header may stand for."""
    near = get_close_matches(plain(header), _COLUMN_OF, n=1, cutoff=0.8)
    return _COLUMN_OF[near[0]] if near else None


def _our_name(column: str) -> str:
    if column not in SYNONYMS and column not in _SPELLINGS:
        raise unknown_name("column", column, [*SYNONYMS, *_SPELLINGS])
    return _SPELLINGS.get(column, column)


def chosen_position(headers: Sequence[str], column: str, wanted: str) -> int:
    exact = [position for position, header in enumerate(headers) if header == wanted]
    positions = exact or [position for position, header in enumerate(headers) if plain(header) == plain(wanted)]
    if len(positions) != 1:
        raise InputError(
            f"--column {column}={wanted} must match one header, but matches {len(positions)} of {listed(headers)}."
        )
    return positions[0]


def _usual_position(free: Mapping[int, str], column: str) -> int | None:
    positions = [position for position, header in free.items() if _COLUMN_OF.get(plain(header)) == column]
    # Our own name beats a synonym, but beside "Student answer" a column "Answer" may well be the answer key.
    if column != "answer":
        positions = [position for position in positions if plain(free[position]) == plain(column)] or positions
    if len(positions) > 1:
        raise InputError(
            f"the headers {listed([free[position] for position in positions])} could each be the {column!r} column. "
            f"Rename one, or choose with --column {column}=HEADER."
        )
    return positions[0] if positions else None
