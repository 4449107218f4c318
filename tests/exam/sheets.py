"""A run whose grades are set by hand, and a person who types into its sheets."""

import csv

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from asag.data import DataSettings, read_source
from asag.recipe import Recipe
from asag.runs.answers import store_students
from asag.runs.folder import RunFolder
from asag.runs.manifest import Manifest, ModelRecord
from asag.scale import Scale
from asag.tables import ATTRIBUTIONS, GRADES
from tests.data.layouts import Asked, Sitting, canvas, save
from tests.metrics.runs import attribution

QUESTIONS = [Asked("Why?", "So", 2), Asked("How?", "Thus", 3)]
SITTINGS = [Sitting(1, [("It is cold. So it is right", 0), ("=1+1", 0)]), Sitting(2, [("@no", 0), ("right", 0)])]


def graded(folder, sittings=SITTINGS, trained=True, rows=None, **data):
    """An answer with "right" in it passes, and one with "=" needs review."""
    run, reading = (
        RunFolder(folder / "run"),
        read_source(save(folder / "a.csv", rows or canvas(QUESTIONS, sittings)), DataSettings(**data)),
    )
    model = ModelRecord(source="tiny", fingerprint="0", trained=trained, reading={})
    Manifest(settings=Recipe(data=DataSettings(**data)).model_dump(mode="json"), model=model).save(run)
    answers = reading.answers.to_pylist()
    grades = [
        row
        | {"predicted": "correct" if "right" in row["answer"] else "incorrect", "confidence": 0.75}
        | {
            "needs_review": "=" in row["answer"],
            "review_reasons": ["uncertain"] * ("=" in row["answer"]),
            "trained": trained,
        }
        for row in answers
    ]
    explained = [
        attribution(row["answer_id"], row["answer"], [0] * 7, [0, 1]) for row in answers if "cold" in row["answer"]
    ]
    run.write_table("answers/part-00000.parquet", reading.answers)
    run.write_table(
        "grades/part-0.parquet",
        pa.Table.from_pylist(grades, GRADES),
        {"stage": "grade", "name": None, "variant": "", "rows": 0, "seconds": 0},
    )
    run.write_table(
        "attributions/method=ig/part-0.parquet",
        pa.Table.from_pylist(explained, ATTRIBUTIONS),
        {"stage": "explain", "name": "ig", "variant": "", "rows": 0, "seconds": 0},
    )
    run.write_table("scale/part-00000.parquet", Scale().table())
    store_students(run, reading.students)
    return folder / "run"


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def edit(path, **changes):
    """Types into the first sheet as a person would. Each change is a column, with values by the answer's start."""
    book = openpyxl.load_workbook(path)
    header, *rows = book.worksheets[0].rows
    for row in rows:
        cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
        for column, values in changes.items():
            cells[column].value = values.get(cells["answer"].value[:5], cells[column].value)
    book.save(path)
    return path


def standing(run, by=lambda row: row["answer"][:5]):
    """Each answer's grade, points and grader, as they are stored."""
    names = {row["answer_id"]: by(row) for row in pq.read_table(run / "answers").to_pylist()}
    found = pq.read_table(run / "final_grades").to_pylist()
    return {names[row["answer_id"]]: (row["grade"], row["points"], row["graded_by"]) for row in found}
