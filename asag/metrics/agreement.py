"""How far two people's rationales agree: the level that an explainer's plausibility should be read against."""

from collections import defaultdict
from itertools import combinations

import pyarrow as pa

from asag.metrics.database import Database, rows
from asag.metrics.matches import MATCH_FIELDS, Match, match, match_figures
from asag.metrics.overlap import Spans, average_precision, marks_by_marker, marks_iou, touched, words_of
from asag.metrics.undefined import mean_of_defined
from asag.text import TextSettings

AGREEMENT = pa.schema([("first_marker", pa.string()), ("second_marker", pa.string()), *MATCH_FIELDS])

_MARKED = "SELECT answer, human_rationales FROM answers WHERE label IS NOT NULL AND len(human_rationales) > 1"


def agreement(database: Database, text: TextSettings) -> pa.Table:
    by_pair: dict[tuple[str | None, str | None], list[Match]] = defaultdict(list)
    for row in rows(database, _MARKED):
        marks = marks_by_marker(row["human_rationales"])
        for first, second in combinations(marks, 2):
            by_pair[first, second].append(_compare(row["answer"], marks[first], marks[second], text))
    figures = [
        {"first_marker": first, "second_marker": second, **match_figures(matches)}
        for (first, second), matches in by_pair.items()
    ]
    return pa.Table.from_pylist(figures, AGREEMENT).sort_by([(name, "ascending") for name in AGREEMENT.names[:2]])


def _compare(answer: str, first: Spans, second: Spans, text: TextSettings) -> Match:
    words = words_of(answer)
    by_first, by_second = touched(words, first), touched(words, second)
    # Neither person is the truth, so each takes a turn.
    precisions = [average_precision(by_first, by_second), average_precision(by_second, by_first)]
    return {**match(marks_iou(answer, first, second, text)), "average_precision": mean_of_defined(precisions)}
