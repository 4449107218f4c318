"""A bounded sample of graded answers, each with its explanations side by side."""

from collections import defaultdict
from dataclasses import dataclass

from asag.metrics.database import Database, Row, rows
from asag.metrics.faithfulness import FLOOR_METHOD
from asag.metrics.formats import variant_name
from asag.report.highlights import Stretch, highlight

MOST_ANSWERS = 200
MOST_CHARACTERS = 3000

# Taking turns between the kinds keeps explained and flagged answers in the sample, however rare they are.
_SAMPLE = """
    WITH graded AS (
        SELECT answer_id, independent, coalesce(needs_review, false) AS flagged, confidence,
               answer_id IN (SELECT answer_id FROM attributions WHERE method <> $floor) AS explained
        FROM set_answers LEFT JOIN grades USING (answer_id)
        WHERE predicted IS NOT NULL OR explained
    ), sample AS (
        SELECT answer_id, explained, count(*) OVER () AS total,
               row_number() OVER (
                   PARTITION BY explained, flagged
                   ORDER BY independent DESC, if(flagged, confidence, NULL), md5(answer_id)
               ) AS turn
        FROM graded
        ORDER BY turn, explained, flagged
        LIMIT $most
    )
    SELECT answer_id, total, question_id, question, "references", answer, label, human_rationales,
           corpus, split, independent, predicted, passes(predicted) AS passes, confidence, needs_review,
           review_reasons, if(getvariable('scored'), predicted_score, NULL) AS points, score, max_score,
           omissions.reference AS nearest, parts, missing
    FROM sample JOIN set_answers USING (answer_id) LEFT JOIN grades USING (answer_id)
         LEFT JOIN omissions USING (answer_id)
    ORDER BY explained DESC, if(needs_review, confidence, NULL), independent DESC, md5(answer_id)
"""
_EXPLANATIONS = """
    SELECT answer_id, method, variant, target, predicted, passes(predicted) AS passes,
           words, sentences, rationale, capped
    FROM attributions
    WHERE answer_id IN (SELECT unnest($ids::VARCHAR[])) AND method <> $floor
    ORDER BY method, variant
"""


@dataclass(frozen=True)
class Explanation:
    name: str
    stretches: list[Stretch]
    capped: bool


@dataclass(frozen=True)
class Card:
    row: Row
    predicted: str
    passes: bool
    disagrees: bool
    written: list[Stretch]
    characters_left_out: int
    explanations: list[Explanation]
    unsupported: list[str]


@dataclass(frozen=True)
class Browser:
    cards: list[Card]
    total: int
    questions: list[tuple[str, str]]
    methods: list[str]
    target: str | None


def browser(database: Database) -> Browser | None:
    sample = list(rows(database, _SAMPLE, {"most": MOST_ANSWERS, "floor": FLOOR_METHOD}))
    if not sample:
        return None
    explained = defaultdict(list)
    for row in rows(database, _EXPLANATIONS, {"ids": [row["answer_id"] for row in sample], "floor": FLOOR_METHOD}):
        explained[row["answer_id"]].append(row)
    cards = [_card(row, explained[row["answer_id"]]) for row in sample]
    return Browser(
        cards=cards,
        total=sample[0]["total"],
        questions=sorted({row["question_id"] or "": row["question"] or "" for row in sample}.items()),
        target=next((row["target"] for found in explained.values() for row in found), None),
        methods=sorted({explanation.name for card in cards for explanation in card.explanations}),
    )


def _card(row: Row, attributions: list[Row]) -> Card:
    answer = row["answer"] or ""
    shown = answer[:MOST_CHARACTERS]
    # `explain` can run without `grade`, and then holds the only copy of the grade.
    graded = row if row["predicted"] else attributions[0]
    predicted = graded["predicted"]
    return Card(
        row=row,
        predicted=predicted,
        passes=graded["passes"],
        disagrees=row["label"] not in (None, predicted),
        written=highlight(shown, [], row["human_rationales"] or []),
        characters_left_out=len(answer) - len(shown),
        explanations=[_explanation(shown, attribution) for attribution in attributions],
        unsupported=[row["parts"][index]["text"] for index in row["missing"] or []],
    )


def _explanation(answer: str, attribution: Row) -> Explanation:
    rationale = [attribution["sentences"][index] for index in attribution["rationale"] or []]
    stretches = highlight(answer, attribution["words"] or [], rationale)
    return Explanation(variant_name(attribution), stretches, bool(attribution["capped"]))
