"""What the marking page can ask for. The ledger decides which grade stands."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any
from uuid import uuid4

from pydantic import Field, StringConstraints

from asag.data import cells
from asag.data.records import counted, shown
from asag.errors import InputError
from asag.exam.gradebook.marks import is_excuse, typed_mark
from asag.exam.page.screens import Screens, shows_mark
from asag.exam.stored import StoredMarking
from asag.runs.ledger import AFTER_GUESS, ALONE, BULK, EXCUSE, MARK, Change
from asag.settings import Settings
from asag.tables import Row


class Call(Settings):
    """Each action reads its own fields. `seen` has the state in which each answer was shown, by its key."""

    marker: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    window: str = ""
    request: str = Field(default_factory=lambda: uuid4().hex)
    key: str = ""
    seen: dict[str, str] = {}
    alone: bool = False
    also: list[str] = []
    mark: str | float = ""
    is_points: bool = False
    bonus: bool = False
    comment: str = Field(default="", max_length=10_000)
    share: bool = False
    student: str = ""
    question: str = ""
    which: str = "all"
    start: int = Field(default=0, ge=0)
    code: str = ""

    @property
    def place(self) -> str:
        return self.window or self.marker

    @property
    def id(self) -> str:
        return f"{self.place}:{self.request}"


class Actions:
    def __init__(self, stored: StoredMarking, title: str) -> None:
        self._stored, self._screens = stored, Screens(stored, title)
        self.by_name: dict[str, Callable[[Call], Row]] = {
            "open": self._open,
            "mark": self._mark,
            "undo": self._undo,
            "look-up": lambda call: self._screens.look_up(call.student, call.question, call.which, call.start),
            "guess": self._guess,
            "preview": self._preview,
            "regrade": self._regrade,
        }

    def __call__(self, name: str, fields: Mapping[str, Any]) -> Row:
        call = Call.checked(fields)
        with self._stored.turn():
            return self.by_name[name](call) | self._screens.progress()

    def _open(self, call: Call) -> Row:
        card = self._screens.card(call.key, call.marker, alone=True) if call.key else self._next(call)
        return {"exam": self._screens.exam(), "card": card}

    def _next(self, call: Call) -> Row | None:
        answer = self._stored.current(call.place)
        return answer and self._screens.card(answer["key"], call.marker, alone=False)

    def _mark(self, call: Call) -> Row:
        keys = list(dict.fromkeys([call.key, *call.also]))
        receipt = self._stored.write([self._change(key, call) for key in keys], call.marker)
        entries = receipt.stored or receipt.repeated
        if entries[0].conflict:
            return {"conflict": True, "card": self._screens.card(call.key, call.marker, call.alone)}
        students = sum(map(self._screens.graded_by, entries))
        text = f"Saved{f' for {students} students' if students > 1 else ''}: {self._screens.said(entries[0])}."
        if conflicts := sum(entry.conflict for entry in entries):
            text += f" Someone else had marked {counted(conflicts, 'ticked answer')}, now under “Markers differ”."
        seen = {entry.key: self._stored.standings.of(entry.key).state for entry in entries if not entry.conflict}
        return {"saved": {"text": text, "seen": seen}, "card": self._next(call)}

    def _change(self, key: str, call: Call) -> Change:
        now, scale, typed = self._stored.standings.of(key), self._stored.scale, call.mark
        maximum, seen = self._stored.answer(key)["max_points"], call.seen.get(key)
        kind, label, score = EXCUSE, None, None
        if typed in scale.labels or not is_excuse(typed):
            # As a number, it cannot be taken for a label of the same name.
            typed = _points(typed, maximum, call.bonus) if call.is_points else typed
            kind, (label, score, *_) = MARK, typed_mark(typed, maximum, scale, call.bonus)
        comment = call.comment.strip() if key == call.key or call.share else ""
        # An empty field removes only a comment that it had shown.
        removes = key == call.key and seen == now.state and now.comment
        is_news = (call.share or comment != now.comment) if comment else removes
        is_swayed = shows_mark(now, call.alone) and not now.certain
        return Change(
            key,
            kind,
            label,
            score,
            comment if is_news else None,
            seen,
            call.id,
            shared=kind == MARK and not call.alone,
            shares_comment=bool(comment) and call.share and not call.alone,
            basis=BULK if key != call.key else AFTER_GUESS if is_swayed else ALONE,
        )

    def _undo(self, call: Call) -> Row:
        first, *others = self._stored.undo(call.marker, call.id, call.place)
        ticked = [entry.key for entry in others]
        draft = {"comment": first.comment, "share": first.shares_comment, "also": ticked}
        card = self._screens.card(first.key, call.marker, not first.shared, ticked)
        return {"undone": draft | {"text": f"Undone: {self._screens.said(first)}."}, "card": card}

    def _guess(self, call: Call) -> Row:
        self._stored.show_guesses([call.key], call.marker)
        return {"guess": self._screens.guess(call.key)}

    def _preview(self, call: Call) -> Row:
        found, code = self._stored.regrade_preview()
        self._stored.show_guesses([row["key"] for row in found], call.marker)
        text = f"A regrade would change {counted(len(found), 'released grade')}."
        return {"regrade": {"text": text, "code": code, "changes": list(map(self._screens.regraded, found))}}

    def _regrade(self, call: Call) -> Row:
        return {"regrade": {"text": self._stored.regrade(call.code, call.marker), "changes": []}}


def _points(typed: str | float, maximum: float, bonus: bool) -> float:
    score, out_of = cells.score(typed)
    if score is None:
        raise InputError(f"{shown(typed)} is no number. Type points, such as 1.5, 0,5 or 3/4.")
    points = round(score * maximum / out_of, 9) if out_of else score
    if points > maximum and not bonus:
        raise InputError(f"{points:g} is more than the maximum of {maximum:g}. If you mean it, tick Bonus.")
    return points
