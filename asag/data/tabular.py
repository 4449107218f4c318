"""A sheet of answers to records, whether it has a row for each answer or is a platform's export."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from asag.data.columns import count_known, find_layout, has_answer_column
from asag.data.exports import export_records, recognise, refuse_marks_alone
from asag.data.exports.submission import Export
from asag.data.files.sheet import COMPLETE, Sheet, WantedTable, without_summary
from asag.data.records import Record, reported_at
from asag.data.settings import DataSettings
from asag.errors import InputError


@dataclass
class Findings:
    """What reading found besides answers. The notes name everything that it left out or changed."""

    platforms: set[str] = field(default_factory=set)
    unread: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def wanted_answers(settings: DataSettings) -> WantedTable:
    def rank(headers: Sequence[str]) -> int:
        known = count_known(headers, settings.columns)
        # A title such as "Timestamp, 9 May" is too narrow to be an export's header.
        is_export = sum(map(bool, headers)) > (1 if known else 2) and _as_export(headers, settings) is not None
        complete = is_export or (known > 1 and has_answer_column(headers, settings.columns))
        return COMPLETE + known if complete else known

    return WantedTable(rank, settings.encoding, settings.sheet)


def sheet_records(sheet: Sheet, settings: DataSettings, findings: Findings) -> Iterator[Record]:
    if not sheet.headers:
        return
    findings.notes += sheet.notes
    if export := _as_export(sheet.headers, settings):
        findings.platforms.add(export.platform)
        rows = without_summary(sheet, findings.notes)
        yield from export_records(Sheet(sheet.name, sheet.headers, rows), export, settings, findings.notes)
        return
    refuse_marks_alone(sheet)
    with reported_at(sheet.name):
        layout = find_layout(sheet.headers, settings.columns, joins_questions=bool(settings.questions))
        if settings.attempts in ("first", "last"):
            raise InputError(
                "--attempts is for quiz exports. In a table with a row for each answer, all rows are read."
            )
    findings.unread += [header for header in layout.unread if header not in findings.unread]
    for where, row in without_summary(sheet, findings.notes, layout.columns["answer"]):
        yield Record(where, layout.cells(row))


def _as_export(headers: Sequence[str], settings: DataSettings) -> Export | None:
    found = None if "answer" in settings.columns else recognise(headers)
    # Only Blackboard has a layout with a column called Answer.
    return None if found and found.platform != "Blackboard" and has_answer_column(headers, {}) else found
