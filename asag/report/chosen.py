"""Which answers the page holds. It must open at once, however large the run."""

from asag.metrics.faithfulness import FLOOR_METHOD
from asag.runs.database import Database, rows
from asag.tables import Row

MOST_IN_QUEUE, MOST_IN_SAMPLE = 3000, 500
MOST_CHARACTERS = 10_000
_QUEUE_CHARACTERS = 2_000_000
_MOST_ATTACKED = 1000

# Of the items that moved a grade, those that gained a pass come first.
_ATTACKED = f"""
    CREATE TEMP TABLE attacked AS
    SELECT * FROM (
        SELECT answer_id, attack, variant, text, predicted, passes(predicted) AS passes,
               original_predicted, passes(original_predicted) AS original_passes,
               (kind = 'gaming' AND passes(predicted))::INTEGER AS harm, md5(concat(answer_id, attack, text)) AS draw
        FROM attacks WHERE answer_id IS NOT NULL AND changed AND predicted <> original_predicted
        ORDER BY harm DESC, draw LIMIT {_MOST_ATTACKED}
    )
    QUALIFY row_number() OVER (PARTITION BY answer_id ORDER BY harm DESC, draw) = 1
"""
# Taking turns between the kinds keeps each in the sample, however rare it is.
_CHOSEN = f"""
    WITH graded AS (
        SELECT answer_id, independent, confidence, least(length(answer), {MOST_CHARACTERS}) AS characters,
               coalesce(final_grades.needs_review AND predicted IS NOT NULL, false) AS waiting,
               answer_id IN (SELECT answer_id FROM attributions WHERE method <> $floor) AS explained,
               answer_id IN (SELECT answer_id FROM attacked) AS attacked,
               coalesce(grades.needs_review, false) AS flagged, answer_id IN (FROM overruled) AS disagrees
        FROM set_answers JOIN final_grades USING (answer_id) LEFT JOIN shown_grades AS grades USING (answer_id)
        WHERE predicted IS NOT NULL OR explained
    ), queue AS (
        SELECT answer_id FROM graded WHERE waiting
        QUALIFY sum(characters) OVER (ORDER BY confidence, answer_id) <= {_QUEUE_CHARACTERS}
        ORDER BY confidence, answer_id LIMIT {MOST_IN_QUEUE}
    ), sample AS (
        SELECT answer_id FROM graded WHERE NOT waiting
        ORDER BY row_number() OVER (
            PARTITION BY explained, attacked, flagged, disagrees ORDER BY independent DESC, md5(answer_id)
        ), explained, attacked, flagged, disagrees
        LIMIT {MOST_IN_SAMPLE}
    ), totals AS (
        SELECT count(*) AS total, count(*) FILTER (waiting) AS total_waiting FROM graded
    )
    SELECT answer_id, total, total_waiting, waiting, flagged, disagrees, question_id, question, "references",
           answer, label, human_rationales, corpus, split, graded.independent, predicted, passes(predicted) AS passes,
           graded.confidence, review_reasons, calibrated OR EXISTS (FROM marking) AS calibrated,
           if(getvariable('scored') OR EXISTS (FROM marking), predicted_score, NULL) AS points,
           score, max_score, max_points, grade, final_grades.points AS final_points, graded_by,
           omissions.reference AS nearest, parts, missing,
           if($names, coalesce(name, student_id), NULL) AS student, if($names, student_id, NULL) AS student_id
    FROM (FROM queue UNION ALL FROM sample) JOIN graded USING (answer_id) JOIN set_answers USING (answer_id)
         JOIN final_grades USING (answer_id) LEFT JOIN shown_grades USING (answer_id)
         LEFT JOIN omissions USING (answer_id) LEFT JOIN students USING (student_id), totals
    ORDER BY waiting DESC, if(waiting, graded.confidence, NULL), explained DESC, graded.independent DESC, md5(answer_id)
"""


def chosen_answers(database: Database, names: bool) -> list[Row]:
    """The review queue, most doubtful first, and then a sample. Under `attacked`, an item that moved the grade."""
    database.execute(_ATTACKED)
    attacked = {row["answer_id"]: row for row in rows(database, "FROM attacked")}
    chosen = rows(database, _CHOSEN, {"floor": FLOOR_METHOD, "names": names})
    return [row | {"attacked": attacked.get(row["answer_id"])} for row in chosen]
