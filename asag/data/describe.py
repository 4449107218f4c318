"""How a table of answers was understood, for a person to check before a long run."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from asag.data.columns import nearest_column
from asag.data.records import shown
from asag.tables import LABELS, TRAIN, TRAINING_ROLES

_EXAMPLES = 3

Rows = list[dict[str, Any]]


def describe_answers(table: pa.Table, unread: Sequence[str] = (), labels: Mapping[str, float] | None = None) -> str:
    rows = table.to_pylist()
    if not rows:
        return "No answers."
    words = [len(row["answer"].split()) for row in rows]
    lines = [
        f"{_counted(len(rows), 'answer')} to {_counted(_count_questions(rows), 'question')}",
        f"Columns filled: {', '.join(_filled_columns(table.column_names, rows))}",
        *([f"Columns not read: {', '.join(map(shown, unread))}"] if unread else []),
        f"Words per answer: {min(words):,} to {max(words):,}, median {statistics.median(words):g}"
        + (f"; {words.count(0):,} blank" if 0 in words else ""),
        *_grading_lines(rows, labels),
        "",
        *_count_lines(rows),
    ]
    if warnings := [*_near_misses(unread, rows), *_warnings(rows)]:
        lines += ["", *(f"Warning: {warning}" for warning in warnings)]
    return "\n".join(lines)


def _filled_columns(names: Sequence[str], rows: Rows) -> Iterator[str]:
    for name in names:
        if filled := sum(row[name] not in (None, []) for row in rows):
            yield name if filled == len(rows) else f"{name} ({filled:,})"


def _grading_lines(rows: Rows, labels: Mapping[str, float] | None) -> Iterator[str]:
    if labels:
        yield f"Credit: {', '.join(f'{label} {credit:.0%}' for label, credit in labels.items())}"
    if scores := [row["score"] for row in rows if row["score"] is not None]:
        several = sum(len(row.get("human_scores") or ()) > 1 for row in rows)
        yield f"Scores: {min(scores):g} to {max(scores):g}" + f"; {several:,} from several markers" * bool(several)


def _count_lines(rows: Rows) -> Iterator[str]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["corpus"] or "-", row["split"] or "-"].append(row)
    present = sorted({row["label"] for row in rows} - {None})
    names = LABELS if set(present) <= set(LABELS) else present
    lines = [["corpus", "split", "questions", "answers", *names, "unlabelled"]]
    for corpus, split in sorted(groups, key=lambda key: (key[0], key[1] != TRAIN, key[1])):
        group = groups[corpus, split]
        labels = Counter(row["label"] for row in group)
        counts = [_count_questions(group), len(group), *(labels[name] for name in names), labels[None]]
        lines.append([corpus, split, *(f"{count:,}" for count in counts)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = "<<".ljust(len(widths), ">")
    for line in lines:
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True))


def _near_misses(unread: Sequence[str], rows: Rows) -> Iterator[str]:
    for header in unread:
        column = nearest_column(header)
        if column and not any(row["references" if column == "reference" else column] for row in rows):
            yield f"if {shown(header)} is the {column} column, rename it or add --column {column}=HEADER"


def _warnings(rows: Rows) -> Iterator[str]:
    alike = defaultdict(list)
    for row in rows:
        alike[row["corpus"], row["question_id"], " ".join(row["answer"].casefold().split())].append(row)

    disputed = [group[0]["answer_id"] for group in alike.values() if len({row["label"] for row in group} - {None}) > 1]
    if disputed:
        yield f"the same answer to a question has different labels: {_some(disputed, 'case')}"

    trained = [group for group in alike.values() if any(row["split"] == TRAIN for row in group)]
    if leaked := [
        row["answer_id"] for group in trained for row in group if row["split"] not in (None, *TRAINING_ROLES)
    ]:
        yield f"test answers are also in training: {_some(leaked, 'answer')}"

    if bare := list(dict.fromkeys(row["question_id"] for row in rows if not row["references"])):
        yield f"no reference to grade against: {_some(bare, 'question')}"


def _count_questions(rows: Rows) -> int:
    return len({(row["corpus"], row["question_id"]) for row in rows})


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _some(ids: list[str], noun: str) -> str:
    more = ", ..." if len(ids) > _EXAMPLES else ""
    return f"{_counted(len(ids), noun)} ({', '.join(map(shown, ids[:_EXAMPLES]))}{more})"
