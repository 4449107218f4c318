"""How a table of answers was understood, for a person to check before a long run."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from asag.data.columns import nearest_column
from asag.data.names import answer_name, question_name
from asag.data.read import Reading
from asag.data.records import counted, shown
from asag.tables import LABELS, TRAIN, TRAINING_ROLES, Row
from asag.terminal import visible

_EXAMPLES, _MOST_LINES, _WIDEST = 3, 50, 48


def describe_reading(reading: Reading, labels: Mapping[str, float] | None = None) -> str:
    table, findings, unread = reading.answers, reading.findings, reading.findings.unread
    rows = table.to_pylist()
    students = len({row["student_id"] for row in rows} - {None})
    words = [len(row["answer"].split()) for row in rows]
    size = f"{counted(len(rows), 'answer')} to {counted(_count_questions(rows), 'question')}"
    lines = [
        f"{size}, from {counted(students, 'student')}" if students else size,
        *([f"Read as an export from {' and '.join(sorted(findings.platforms))}"] if findings.platforms else []),
        f"Columns filled: {', '.join(_filled_columns(table.column_names, rows))}",
        *([f"Columns not read: {', '.join(map(shown, unread))}"] if unread else []),
        f"Words per answer: {min(words):,} to {max(words):,}, median {statistics.median(words):g}"
        + (f"; {words.count(0):,} blank" if 0 in words else ""),
        *_grading_lines(rows, labels),
        *(_count_lines(rows, ["corpus", "split"]) if any(row["corpus"] or row["split"] for row in rows) else []),
        *_count_lines(rows, ["question_id", "question"]),
    ]
    remarks = [f"Note: {note}" for note in findings.notes]
    remarks += [f"Warning: {warning}" for warning in (*_near_misses(unread, rows), *_warnings(rows))]
    return "\n".join([*lines, "", *remarks] if remarks else lines)


def _filled_columns(names: Sequence[str], rows: list[Row]) -> Iterator[str]:
    for name in names:
        if filled := sum(row[name] not in (None, []) for row in rows):
            yield name if filled == len(rows) else f"{name} ({filled:,})"


def _grading_lines(rows: list[Row], labels: Mapping[str, float] | None) -> Iterator[str]:
    if labels:
        yield f"Credit: {', '.join(f'{label} {credit:.0%}' for label, credit in labels.items())}"
    if scores := [row["score"] for row in rows if row["score"] is not None]:
        several = sum(len(row.get("human_scores") or ()) > 1 for row in rows)
        line = f"Scores: {min(scores):g} to {max(scores):g}"
        yield f"{line}; {several:,} from several markers" if several else line


def _count_lines(rows: list[Row], keys: Sequence[str]) -> Iterator[str]:
    """Counts by label, for each value of `keys`."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] or "-" for key in keys)].append(row)
    present = sorted({row["label"] for row in rows} - {None})
    names = LABELS if set(present) <= set(LABELS) else present
    lines = [[*keys, "answers", "blank", *names, "unlabelled"]]
    for values in sorted(groups, key=lambda values: [(value != TRAIN, value) for value in values])[:_MOST_LINES]:
        group = groups[values]
        labels, blank = Counter(row["label"] for row in group), sum(not row["answer"].strip() for row in group)
        counts = [len(group), blank, *(labels[name] for name in names), labels[None]]
        lines.append([*map(_short, values), *(f"{count:,}" for count in counts)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = ["<" if column < len(keys) else ">" for column in range(len(widths))]
    yield ""
    for line in lines:
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True))
    if len(groups) > _MOST_LINES:
        yield f"... and {len(groups) - _MOST_LINES:,} more"


def _short(text: str | None) -> str:
    line = visible(" ".join((text or "-").split()))
    return line if len(line) <= _WIDEST else f"{line[: _WIDEST - 3]}..."


def _near_misses(unread: Sequence[str], rows: list[Row]) -> Iterator[str]:
    for header in unread:
        column = nearest_column(header)
        if column and not any(row.get("references" if column == "reference" else column) for row in rows):
            yield f"if {shown(header)} is the {column} column, rename it or add --column {column}=HEADER"


def _warnings(rows: list[Row]) -> Iterator[str]:
    alike = defaultdict(list)
    for row in rows:
        alike[row["corpus"], row["question_id"], " ".join(row["answer"].casefold().split())].append(row)

    disputed = [answer_name(group[0]) for group in alike.values() if len({row["label"] for row in group} - {None}) > 1]
    if disputed:
        yield f"the same answer to a question has different labels: {_some(disputed, 'case')}"

    trained = [group for group in alike.values() if any(row["split"] == TRAIN for row in group)]
    if leaked := [
        answer_name(row) for group in trained for row in group if row["split"] not in (None, *TRAINING_ROLES)
    ]:
        yield f"test answers are also in training: {_some(leaked, 'answer')}"

    if bare := list(map(question_name, {row["question_id"]: row for row in rows if not row["references"]}.values())):
        yield f"no reference to grade against: {_some(bare, 'question')}. Give references with --questions"


def _count_questions(rows: list[Row]) -> int:
    return len({(row["corpus"], row["question_id"]) for row in rows})


def _some(names: list[str], noun: str) -> str:
    more = ", ..." if len(names) > _EXAMPLES else ""
    return f"{counted(len(names), noun)} ({', '.join(names[:_EXAMPLES])}{more})"
