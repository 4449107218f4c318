"""Qualtrics: the responses. Under the header come the questions' texts and, except in a workbook, their import ids."""

import re
from collections.abc import Iterator

from asag.data.columns import plain
from asag.data.exports.forms import Identity
from asag.data.exports.headers import Headers
from asag.data.exports.submission import Cells, Layout, Platform, Response, Submission, unnamed
from asag.data.files.sheet import SheetRow
from asag.data.names import UNNAMED
from asag.data.records import counted, listed

_OWN = (
    r"(start|end|recorded) ?date|status|ip ?address|progress|duration( ?\(?in seconds\)?)?|finished|response ?id"
    r"|recipient ?(first ?name|last ?name|email)"
    r"|external ?(data ?)?reference|location ?(latitude|longitude|accuracy)|distribution ?channel|user ?language"
)
# Scores and checks for fraud. An author may tag a question like that too, which only its import id tells.
_MOSTLY_OWN = re.compile(r"q_\D+|sc\d+", re.IGNORECASE)
_IMPORT_ID = re.compile(r"""\{\W*ImportId\W+(?P<id>[^"']*)""")
# Timers, display orders and facts about an upload have a question's id too.
_QUESTION = re.compile(r"(\d+_)?QID\d+(?!.*_(CLICK|SUBMIT|DO|FILE_ID|FILE_SIZE|FILE_TYPE)(_|$)).*")
_TRIALS = ("1", "2", "surveypreview", "surveytest")


def _layout(headers: Headers) -> Layout | None:
    if not (headers.has("start date") and headers.has("end date") and headers.has("response id", "finished")):
        return None
    dates = headers.positions("start date", "end date")
    own = dict(headers.matching(_OWN))
    others = [at for at, header in enumerate(headers.typed) if header and at not in own]

    def submission(row: Cells, questions: dict[int, str], identity: Identity) -> Submission:
        responses = [Response(at, headers.typed[at], text, row[at]) for at, text in questions.items()]
        name = " ".join(headers.cell(row, f"recipient {part} name") for part in ("first", "last")).strip()
        known = {"name": name, "email": headers.cell(row, "recipient email")}
        details = identity.details(row, known | {"sis_id": headers.cell(row, "external reference")})
        serial, time = headers.cell(row, "response id"), headers.cell(row, "end date")
        student = details["email"] or details["sis_id"] or (f"{UNNAMED}{serial}" if serial else unnamed(list(row)))
        finished = plain(headers.cell(row, "finished")) not in ("0", "false")
        return Submission(student, responses, details, time=time, finished=finished)

    def read(rows: list[SheetRow], notes: list[str]) -> Iterator[tuple[SheetRow, Submission]]:
        # People delete the further header rows by hand. Unlike a response, they have no date.
        further = [row.cells for row in rows[:2] if any(re.fullmatch(r"\D+", row.cells[at]) for at in dates)]
        ids = next((row for row in further if _IMPORT_ID.match(headers.cell(row, "start date"))), None)
        texts = next((row for row in further if row is not ids), None)
        asked = {at: texts[at] if texts else "" for at in others if _is_question(at, headers, texts, ids)}
        if unread := [headers.typed[at] for at in others if at not in asked]:
            notes.append(f"Not read, since Qualtrics does not list them as questions: {listed(unread)}.")
        identity = Identity(asked, notes)
        questions = {at: text for at, text in asked.items() if at not in identity.columns}
        real = [row for row in rows[len(further) :] if plain(headers.cell(row.cells, "status")) not in _TRIALS]
        if trials := len(rows) - len(further) - len(real):
            notes.append(f"Left out, as a preview or a test of the survey: {counted(trials, 'row')}.")
        return ((row, submission(row.cells, questions, identity)) for row in real)

    return Layout(read, others)


def _is_question(at: int, headers: Headers, texts: Cells | None, ids: Cells | None) -> bool:
    """Embedded data has its name for its text."""
    if ids and (found := _IMPORT_ID.match(ids[at])):
        return bool(_QUESTION.fullmatch(found["id"]))
    is_embedded = texts and texts[at].strip() == headers.typed[at]
    return not (is_embedded or _MOSTLY_OWN.fullmatch(headers.typed[at]))


PLATFORM = Platform("Qualtrics", _layout)
