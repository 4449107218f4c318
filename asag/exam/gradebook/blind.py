"""A blind sample goes out as a sheet, and people's grades come back in. No later stage removes them."""

import pyarrow as pa
import pyarrow.compute as pc

from asag.data import read_answers
from asag.draws import digest
from asag.errors import InputError
from asag.metrics.blind import blind_sample
from asag.runs.folder import RunFolder
from asag.runs.lock import locked
from asag.runs.manifest import read_manifest
from asag.spreadsheets import write_sheets
from asag.tables import BLIND_GRADES, BLIND_ITEMS


def export_sample(run: RunFolder, sheet: str, size: int, seed: int, overwrite: bool) -> int:
    """The sheet is an answers table with empty labels, so the usual reader takes it back however it is saved."""
    read_manifest(run)
    if not run.files("attacks"):
        raise InputError(f"{run} holds no attack items. Run `asag attack` first.")
    sample = blind_sample(run.datasets(), size, seed)
    rows = [
        {"id": row["key"], "question": row["question"], "reference": "\n".join(row["references"] or ())}
        | {"answer": row["text"], "label": None}
        for row in sample.to_pylist()
    ]
    write_sheets(sheet, {"Sample": rows}, overwrite)
    new = sample.filter(~pc.field("key").isin(_keys(run))).select(BLIND_ITEMS.names).cast(BLIND_ITEMS)
    if len(new):
        run.write_table(f"blind_items/part-{digest(new['key'].to_pylist())}.parquet", new)
    return len(sample)


def import_grades(run: RunFolder, sheet: str, marker: str, encoding: str | None) -> tuple[int, int]:
    """Returns the rows with a grade and those without. A marker's new grade of an item replaces their old one."""
    read_manifest(run)
    rows = read_answers(sheet, encoding=encoding)
    if len(strangers := rows.filter(~pc.field("answer_id").isin(_keys(run)))):
        raise InputError(
            f"{len(strangers)} rows of {sheet} are from no blind sample of {run}, such as the id "
            f"{strangers['answer_id'][0]}. Keep the id column as it was exported."
        )
    graded = rows.filter(pc.field("label").is_valid())
    if not len(graded):
        raise InputError(f"{sheet} holds no grade. Write correct or incorrect in its label column.")
    name = f"blind_grades/part-{digest(marker)}.parquet"
    new = pa.table([graded["answer_id"], [marker] * len(graded), graded["label"]], schema=BLIND_GRADES)
    # Of two imports at once, the later would write the marker's file without the earlier one's grades.
    with locked(run):
        earlier = run.read_table(name) if run.exists(name) else BLIND_GRADES.empty_table()
        kept = earlier.filter(~pc.field("key").isin(new["key"].combine_chunks()))
        run.write_table(name, pa.concat_tables([kept, new]))
    return len(graded), len(rows) - len(graded)


def _keys(run: RunFolder) -> pa.Array:
    return run.dataset("blind_items").to_table()["key"].combine_chunks()
