"""What the marking page can ask for. The ledger decides which grade stands."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import isclose
from typing import Annotated, Any
from uuid import uuid4

from pydantic import Field, StringConstraints

from asag.data import cells
from asag.data.records import counted, reported_at, shown
from asag.data.rubrics import checked_criteria, points_for
from asag.errors import InputError
from asag.exam.gradebook.marks import is_excuse, typed_mark
from asag.exam.page.markers import Markers
from asag.exam.page.overview import overview
from asag.exam.page.screens import Screens, shows_mark, shows_ticks
from asag.exam.stored import StoredMarking
from asag.runs.ledger import AFTER_GUESS, ALONE, BULK, EXCUSE, MARK, SECOND, Change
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
    met: dict[str, bool] = {}
    credit: float = Field(default=0, ge=0, le=1)
    maximum: float | None = None
    second: bool = False
    stay: bool = False
    with_twins: bool = False
    criteria: list[tuple[str, str]] = []
    cap: str = ""

    @property
    def place(self) -> str:
        return self.window or self.marker

    @property
    def id(self) -> str:
        return f"{self.place}:{self.request}"


class Actions:
    def __init__(self, stored: StoredMarking, title: str, twice: float = 0.0) -> None:
        self._stored, self._markers = stored, Markers(stored, twice)
        self._screens = Screens(stored, title, self._markers)
        self.by_name: dict[str, Callable[[Call], Row]] = {
            "open": self._open,
            "mark": self._mark,
            "undo": self._undo,
            "look-up": lambda call: self._screens.look_up(call.student, call.question, call.which, call.start),
            "guess": self._guess,
            "question": lambda call: self._screens.question(call.question),
            "take": self._take,
            "rubric": self._rubric,
            "overview": self._overview,
            "accept": self._accept,
            "preview": self._preview,
            "regrade": self._regrade,
        }

    def __call__(self, name: str, fields: Mapping[str, Any]) -> Row:
        call = Call.checked(fields)
        self._stored.catch_up()
        with self._stored.turn():
            return self.by_name[name](call) | self._screens.progress()

    def _open(self, call: Call) -> Row:
        card = self._screens.card(call.key, call.marker, alone=not call.with_twins) if call.key else self._next(call)
        return {"exam": self._screens.exam(), "card": card}

    def _next(self, call: Call) -> Row | None:
        answer, is_second = (None, False) if call.stay else self._markers.next(call.place, call.marker)
        return answer and self._screens.card(answer["key"], call.marker, alone=False, second=is_second)

    def _mark(self, call: Call) -> Row:
        keys, answer = list(dict.fromkeys([call.key, *call.also])), self._stored.standings.answer(call.key)
        if _is_of_another_rubric(call, answer):
            card = self._screens.card(call.key, call.marker, call.alone, second=call.second)
            return {"conflict": "the rubric was changed while you had this answer open. Mark it again.", "card": card}
        # If the first mark was undone meanwhile, this one is the first.
        call = call.model_copy(update={"second": call.second and bool(self._stored.standings.of(call.key).mark)})
        receipt = self._stored.write([self._change(key, call) for key in keys], call.marker)
        entries = receipt.stored or receipt.repeated
        if entries[0].conflict and not call.second:
            conflict = "this answer was marked while you had it open. Mark it again to decide."
            return {"conflict": conflict, "card": self._screens.card(call.key, call.marker, call.alone)}
        students = sum(map(self._screens.graded_by, entries))
        text = f"Saved{f' for {students} students' if students > 1 else ''}: {self._screens.said(entries[0])}."
        if conflicts := sum(entry.conflict for entry in entries[1:]):
            text += f" Someone else had marked {counted(conflicts, 'ticked answer')}, now under “Markers differ”."
        seen = {entry.key: self._stored.standings.of(entry.key).state for entry in entries if not entry.conflict}
        evidence = self._screens.evidence(call.key, entries[0].verdicts)
        return {"saved": {"text": text, "seen": seen, "evidence": evidence}, "card": self._next(call)}

    def _change(self, key: str, call: Call) -> Change:
        now, scale, typed = self._stored.standings.of(key), self._stored.scale, call.mark
        maximum, seen = self._stored.standings.answer(key)["max_points"], call.seen.get(key)
        kind, label, score = EXCUSE, None, None
        if call.met:
            kind = MARK
        elif typed in scale.labels or not is_excuse(typed):
            # As a number, it cannot be taken for a label of the same name.
            typed = _points(typed, maximum, call.bonus) if call.is_points else typed
            kind, (label, score, *_) = MARK, typed_mark(typed, maximum, scale, call.bonus)
        if call.second:
            return Change(key, SECOND, label, score, call.comment.strip() or None, id=call.id, criteria=_verdicts(call))
        comment = call.comment.strip() if key == call.key or call.share else ""
        # An empty field removes only a comment that it had shown.
        removes = key == call.key and seen == now.state and now.comment
        is_news = (call.share or comment != now.comment) if comment else removes
        is_swayed = (shows_mark(now, call.alone) and not now.certain) or shows_ticks(now, call.alone) > shows_ticks(
            now, False
        )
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
            criteria=_verdicts(call),
        )

    def _take(self, call: Call) -> Row:
        self._markers.take(call.question, call.marker)
        return {}

    def _rubric(self, call: Call) -> Row:
        before = self._screens.question(call.question)["question"]
        if not any(entry.id == call.id for entry in self._stored.standings.entries):
            if call.seen.get(call.question) != before["rubric"]:
                raise InputError("Someone has changed this rubric meanwhile. Choose the question again to see theirs.")
            typed = [(f"Row {row}", *it) for row, it in enumerate(call.criteria, start=1) if "".join(it).strip()]
            criteria = checked_criteria(typed)
            with reported_at("The rubric"):
                if (cap := cells.number("maximum", call.cap)) is not None and cap <= 0:
                    raise InputError("the maximum must be above 0.")
                self._stored.set_rubric(call.question, criteria, cap, call.marker, call.id)
        row = next(row for row in self._stored.exam.rows if row["question_id"] == call.question)
        said = [f"Saved. The question is worth {row['max_points']:g} points."]
        if (total := sum(max(it["points"], 0) for it in row["criteria"] or ())) and not isclose(
            total, row["max_points"]
        ):
            said.append(f"Its criteria add up to {total:g}. To make that the maximum, empty “At most” and save again.")
        is_released = self._stored.standings.releases
        said.append(
            "Released grades stand still until you regrade." if is_released else "Every answer is scored by it now."
        )
        return {"rubric": " ".join(said)}

    def _overview(self, call: Call) -> Row:
        screen = self._screens.question(call.question)
        groups, apart = overview(self._stored, call.question)
        self._stored.show_guesses([row["key"] for group in groups for row in group["answers"]], call.marker)
        for group in groups:
            grade = group.pop("grade")
            group |= grade._asdict() | {"shown": self._screens.shown(grade, group["answers"][0]["maximum"])}
        return screen | {"groups": groups, "apart": apart}

    def _accept(self, call: Call) -> Row:
        """With the grade that the screen showed, whatever the guess has become."""
        changes = []
        for key, seen in call.seen.items():
            answer = self._stored.standings.answer(key)
            change = Change(key, MARK, None, None, None, seen, call.id, shared=True, basis=BULK)
            met = [call.met.get(it["text"]) for it in answer["criteria"] or ()]
            label, score = typed_mark(call.mark, 1, self._stored.scale).label, call.credit * answer["max_points"]
            # Where people give totals, the guessed criteria may not add up to the guessed total.
            if (
                met
                and None not in met
                and isclose(points_for(answer["criteria"], answer["max_points"], met), score, abs_tol=1e-6)
            ):
                changes.append(replace(change, criteria=_verdicts(call)))
            else:
                changes.append(replace(change, label=label, score=round(score, 6)))
        receipt = self._stored.write(changes, call.marker)
        entries = receipt.stored or receipt.repeated
        text = f"Accepted for {counted(sum(map(self._screens.graded_by, entries)), 'student')}."
        if conflicts := sum(entry.conflict for entry in entries):
            text += f" Someone else had marked {conflicts} of these, now under “Markers differ”."
        return {"accepted": text}

    def _undo(self, call: Call) -> Row:
        first, *others = self._stored.undo(call.marker, call.id, call.place)
        ticked = [entry.key for entry in others]
        draft: Row = {"comment": first.comment, "share": first.shares_comment, "also": ticked}
        draft["met"], is_second = first.verdicts, first.kind == SECOND
        if first.basis == BULK:
            text = f"Undone: {counted(1 + len(others), 'accepted answer')}."
            return {"undone": {"text": text}, "card": self._next(call)}
        card = self._screens.card(first.key, call.marker, not (first.shared or is_second), ticked, is_second)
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


def _is_of_another_rubric(call: Call, answer: Row) -> bool:
    rubric, seen = answer["question_key"].partition("-")[2], call.seen.get(call.key)
    has_other_ticks = call.met and call.met.keys() != {it["text"] for it in answer["criteria"] or ()}
    has_other_maximum = call.maximum not in (None, answer["max_points"])
    return bool(has_other_ticks or has_other_maximum or (seen and seen.partition("-")[2] != rubric))


def _verdicts(call: Call) -> list[Row] | None:
    return [{"text": text, "met": met} for text, met in call.met.items()] or None


def _points(typed: str | float, maximum: float, bonus: bool) -> float:
    score, out_of = cells.score(typed)
    if score is None:
        raise InputError(f"{shown(typed)} is no number. Type points, such as 1.5, 0,5 or 3/4.")
    points = round(score * maximum / out_of, 9) if out_of else score
    if points > maximum and not bonus:
        raise InputError(f"{points:g} is more than the maximum of {maximum:g}. If you mean it, tick Bonus.")
    return points
