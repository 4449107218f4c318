"""How far each explainer points where people point (Törnqvist et al. 2023), beside two baselines with no model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from math import comb

import pyarrow as pa

from asag.draws import random_for
from asag.metrics.database import Database, rows
from asag.metrics.matches import MATCH_FIELDS, Match, match, match_figures, mean_match
from asag.metrics.overlap import (
    Spans,
    average_precision,
    iou,
    marked_words,
    marks_by_marker,
    random_average_precision,
    rationale_iou,
    touched,
    word_average_precision,
)
from asag.tables import DEFAULT_VARIANT, Row
from asag.text import TextSettings

RANDOM_SENTENCES = "random-sentences"
FIRST_SENTENCES = "first-k-sentences"

PLAUSIBILITY = pa.schema(
    [
        ("method", pa.string()),
        ("variant", pa.string()),
        ("baseline", pa.bool_()),
        *MATCH_FIELDS,
        ("average_precision_absolute", pa.float64()),
    ]
)

_MOST_RANDOM_PICKS = 100
_MARKED_AND_EXPLAINED = """
    SELECT answer_id, answer, human_rationales, method, variant, verdict(predicted) AS predicted, words, sentences
    FROM attributions JOIN answers USING (answer_id)
    WHERE label IS NOT NULL AND len(human_rationales) > 0
"""


def plausibility(database: Database, text: TextSettings) -> pa.Table:
    explained: dict[tuple[str, str], list[Match]] = defaultdict(list)
    baselines: dict[str, dict[str, Match]] = {FIRST_SENTENCES: {}, RANDOM_SENTENCES: {}}
    for row in rows(database, _MARKED_AND_EXPLAINED):
        rationales = marks_by_marker(row["human_rationales"]).values()
        explained[row["method"], row["variant"]].append(mean_match([_method(row, marks, text) for marks in rationales]))
        for name, baseline in ((FIRST_SENTENCES, _first), (RANDOM_SENTENCES, _random)):
            if row["answer_id"] not in baselines[name]:
                baselines[name][row["answer_id"]] = mean_match([baseline(row, marks, text) for marks in rationales])

    figures = [
        {"method": method, "variant": variant, "baseline": False, **match_figures(matches)}
        for (method, variant), matches in sorted(explained.items())
    ]
    figures += [
        {"method": name, "variant": DEFAULT_VARIANT, "baseline": True, **match_figures(list(matches.values()))}
        for name, matches in baselines.items()
        if matches
    ]
    return pa.Table.from_pylist(figures, PLAUSIBILITY)


def _method(row: Row, marks: Spans, text: TextSettings) -> Match:
    words, predicted = row["words"], row["predicted"]
    return {
        **match(rationale_iou(row["answer"], row["sentences"], predicted, marks, text)),
        "average_precision": word_average_precision(words, predicted, marks),
        "average_precision_absolute": word_average_precision(words, predicted, marks, absolute=True),
    }


def _first(row: Row, marks: Spans, text: TextSettings) -> Match:
    earliest_first = [-word["start"] for word in row["words"]]
    precision = average_precision(earliest_first, touched(row["words"], marks))
    return _baseline(row, marks, text, [range(sum(touched(row["sentences"], marks)))], precision)


def _random(row: Row, marks: Spans, text: TextSettings) -> Match:
    indices, k = range(len(row["sentences"])), sum(touched(row["sentences"], marks))
    picks: Iterable[Sequence[int]] = combinations(indices, k)
    if comb(len(indices), k) > _MOST_RANDOM_PICKS:
        generator = random_for(RANDOM_SENTENCES, row["answer_id"])
        picks = [generator.sample(indices, k) for _ in range(_MOST_RANDOM_PICKS)]
    return _baseline(row, marks, text, picks, random_average_precision(touched(row["words"], marks)))


def _baseline(
    row: Row, marks: Spans, text: TextSettings, picks: Iterable[Sequence[int]], precision: float | None
) -> Match:
    marked = marked_words(row["answer"], marks, text)
    by_sentence = [marked_words(row["answer"], [sentence], text) for sentence in row["sentences"]]
    picked = [{word for index in pick for word in by_sentence[index]} for pick in picks]
    return {
        **mean_match([match(iou(marked, words) if marked else None) for words in picked]),
        "average_precision": precision,
        "average_precision_absolute": precision,
    }
