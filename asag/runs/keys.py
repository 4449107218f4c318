"""What the ledger knows an answer by, and which answers are the same."""

import unicodedata

import duckdb
import pyarrow as pa

from asag.data.placeholders import points_elsewhere
from asag.data.rubrics import Criteria, maximum_of, own_references
from asag.draws import digest
from asag.grader.calibration import question_key
from asag.tables import Row

# A key covers the text, so that no mark passes to a changed answer. Its letter stops a spreadsheet from taking it for
# a number.
KEY = "'k' || left(md5(length(answer_id) || ':' || answer_id || replace(answer, chr(13) || chr(10), chr(10))), 16)"


def keyed_rows(answers: pa.Table) -> list[Row]:
    """With all that the ledger must know of each."""
    with duckdb.cursor() as database:
        rows = database.from_arrow(answers).select(f"*, {KEY} AS key").to_arrow_table().to_pylist()
    for row in rows:
        row.update(twins=twins_of(row), wording=question_key(row | {"references": own_references(row)}))
        row["as_given"] = given = under_rubric(row, row["criteria"], row["max_score"])
        row.update(
            given,
            is_blank=not row["answer"].strip(),
            given_rubric=f"{given['question_key'].partition('-')[2]}/{given['max_points']:g}",
        )
    return list(rows)


def under_rubric(row: Row, criteria: Criteria | None, cap: float | None) -> Row:
    """The `question_key` stands for all that decides what an answer earns."""
    if not criteria:
        return {"criteria": None, "max_points": cap or 1.0, "question_key": row["wording"]}
    own, maximum = [{name: it[name] for name in ("text", "points")} for it in criteria], maximum_of(criteria, cap)
    rubric = digest(sorted((it["text"], it["points"]) for it in own), float(maximum))[:8]
    return {"criteria": own, "max_points": maximum, "question_key": f"{row['wording']}-{rubric}"}


def twins_of(row: Row) -> str:
    """The same for answers that are the same text. What only points to a picture or a file says nothing of it."""
    text = unicodedata.normalize("NFC", row["answer"]).strip()
    return digest(row["question_id"], text) if text and not points_elsewhere(text) else str(row["key"])
