"""What the ledger knows an answer by, and which answers are the same."""

import unicodedata

import duckdb
import pyarrow as pa

from asag.data.placeholders import points_elsewhere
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
        row.update(twins=twins_of(row), question_key=question_key(row), max_points=row["max_score"] or 1.0)
    return list(rows)


def twins_of(row: Row) -> str:
    """The same for answers that are the same text. What only points to a picture or a file says nothing of it."""
    text = unicodedata.normalize("NFC", row["answer"]).strip()
    return digest(row["question_id"], text) if text and not points_elsewhere(text) else str(row["key"])
