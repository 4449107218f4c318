"""The answers on the page, each with its explanations side by side."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate

from asag.metrics.faithfulness import FLOOR_METHOD
from asag.metrics.formats import variant_name
from asag.report.changes import Changes, changes
from asag.report.chosen import MOST_CHARACTERS, chosen_answers
from asag.report.highlights import Stretch, highlight
from asag.runs.database import Database, rows
from asag.tables import Row

# Each shaded word is an element. Past this many for the queue, and as many for the sample, only sentences are marked.
_MOST_SHADED_WORDS = 30_000

_EXPLANATIONS = """
    SELECT answer_id, method, variant, target, predicted, passes(predicted) AS passes,
           words, sentences, rationale, capped
    FROM attributions
    WHERE answer_id IN (SELECT unnest($ids::VARCHAR[])) AND method <> $floor
    ORDER BY method, variant
"""


@dataclass(frozen=True)
class Explanation:
    method: str
    name: str
    stretches: list[Stretch]
    capped: bool


@dataclass(frozen=True)
class Card:
    """`unsupported` is None if nobody looked for what the answer leaves out."""

    row: Row
    predicted: str
    passes: bool
    written: list[Stretch]
    characters_left_out: int
    explanations: list[Explanation]
    words_shaded: bool
    unsupported: list[str] | None
    attacked: Changes | None


@dataclass(frozen=True)
class Browser:
    cards: list[Card]
    total: int
    waiting: int
    total_waiting: int
    questions: list[tuple[str, str]]
    reasons: list[str]
    methods: list[str]
    target: str | None


def browser(database: Database, names: bool) -> Browser | None:
    chosen = chosen_answers(database, names)
    if not chosen:
        return None
    explained = defaultdict(list)
    for row in rows(database, _EXPLANATIONS, {"ids": [row["answer_id"] for row in chosen], "floor": FLOOR_METHOD}):
        explained[row["answer_id"]].append(row)
    queue, sample = ([row for row in chosen if row["waiting"] == waiting] for waiting in (True, False))
    cards = _cards(queue, explained) + _cards(sample, explained)
    return Browser(
        cards=cards,
        total=chosen[0]["total"],
        waiting=len(queue),
        total_waiting=chosen[0]["total_waiting"],
        questions=sorted({row["question_id"] or "": row["question"] or "" for row in chosen}.items()),
        reasons=sorted({reason for row in chosen for reason in row["review_reasons"] or ()}),
        methods=sorted({explanation.method for card in cards for explanation in card.explanations}),
        target=next((row["target"] for found in explained.values() for row in found), None),
    )


def _cards(chosen: list[Row], explained: dict[str, list[Row]]) -> list[Card]:
    found = [explained[row["answer_id"]] for row in chosen]
    words = accumulate(sum(len(it["words"] or ()) for it in attributions) for attributions in found)
    return [_card(row, it, count <= _MOST_SHADED_WORDS) for row, it, count in zip(chosen, found, words, strict=True)]


def _card(row: Row, attributions: list[Row], shade_words: bool) -> Card:
    answer = row["answer"] or ""
    shown = answer[:MOST_CHARACTERS]
    # `explain` can run without `grade`, and then holds the only copy of the grade.
    graded = row if row["predicted"] else attributions[0]
    return Card(
        row=row,
        predicted=graded["predicted"],
        passes=graded["passes"],
        written=highlight(shown, marks=row["human_rationales"] or []),
        characters_left_out=len(answer) - len(shown),
        explanations=[
            _explanation(shown, it, shade_words) for it in (attributions if shade_words else attributions[:1])
        ],
        words_shaded=shade_words,
        unsupported=row["missing"] and [row["parts"][index]["text"] for index in row["missing"]],
        attacked=row["attacked"] and changes(shown, (row["attacked"]["text"] or "")[:MOST_CHARACTERS]),
    )


def _explanation(answer: str, attribution: Row, shade_words: bool) -> Explanation:
    sentences = attribution["sentences"] or []
    rationale = [sentences[index] for index in attribution["rationale"] or []]
    shaded = (attribution["words"] or [], sentences) if shade_words else ([], [])
    stretches = highlight(answer, *shaded, rationale)
    return Explanation(attribution["method"], variant_name(attribution), stretches, bool(attribution["capped"]))
