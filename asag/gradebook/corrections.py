"""People's corrections, kept apart from the model's grades. Shards are only ever added, and no stage removes them."""

from pathlib import PurePosixPath
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from asag.data.records import counted
from asag.errors import InputError
from asag.gradebook.export import graded_manifest, who_graded
from asag.gradebook.marks import Mark, read_corrections
from asag.metrics.database import connect, rows
from asag.recipe import Recipe
from asag.runs.folder import RunFolder
from asag.runs.lock import locked
from asag.runs.manifest import read_manifest
from asag.scale import Scale
from asag.tables import ANSWERS, CORRECTIONS, Row

# A correction outranks a label in the new input, and that outranks one in the earlier run's input.
_WITH_PEOPLES_GRADES = """
    SELECT if(taken, grade, label) AS label, if(taken, coalesce(max_score, 1), max_score) AS max_score,
           if(taken, round(points / max_points * coalesce(joined.max_score, 1), 6), score) AS score, found
    FROM (
        SELECT *, by_person(graded_by) AS found, found AND (graded_by = 'correction' OR label IS NULL) AS taken
        FROM new_answers LEFT JOIN final_grades ON key = answer_key(new_answers.answer_id, answer)
    ) AS joined
    ORDER BY place
"""


def import_corrections(run: RunFolder, files: list[str], encoding: str | None) -> list[str]:
    """Stores nothing unless every file can be read whole. Returns what the user must be told."""
    pass_mark = graded_manifest(run).settings["data"]["pass_mark"]
    with locked(run), connect(run.datasets()) as database:
        scale = Scale.from_table(run.dataset("scale").to_table(), pass_mark)
        answers = {row["key"]: row for row in rows(database, "FROM final_grades")}
        earlier = {row["key"]: Mark(row["label"], row["score"]) for row in rows(database, "FROM standing_corrections")}
        marks: dict[str, Mark] = {}
        sources: dict[str, str] = {}
        for file in files:
            found = read_corrections(file, encoding, list(answers.values()), scale)
            if not found:
                raise InputError(f"{file} holds no correction. Write a label or the points under `correction`.")
            path, _, _ = file.partition("?")
            name = PurePosixPath(path).name
            if clash := next((key for key in found if marks.get(key, found[key]) != found[key]), None):
                raise InputError(
                    f"{sources[clash]} and {name} give the answer with the key {clash} different grades. "
                    "Nothing was stored. Review them one at a time, the one that should hold last."
                )
            marks |= found
            sources |= dict.fromkeys(found, name)
        new = [
            answers[key] | mark._asdict() | {"max_score": answers[key]["max_points"], "source": sources[key]}
            for key, mark in marks.items()
            if mark != earlier.get(key, Mark(None))
        ]
        if new:
            _add_batch(run, new)
    replaced = sum(row["graded_by"] in ("correction", "input") for row in new)
    with connect(run.datasets()) as database:
        changes = f"{len(new) - replaced:,} new, {replaced:,} in place of a person's earlier grade"
        return [f"Read {counted(len(marks), 'correction')}: {changes}.", *who_graded(database)]


def _add_batch(run: RunFolder, corrections: list[Row]) -> None:
    """It outranks every stored batch, and takes no stored shard's name, whichever shards have been removed."""
    highest = pc.max(run.dataset("corrections").to_table(columns=["batch"])["batch"]).as_py()
    batch = 0 if highest is None else highest + 1
    table = pa.Table.from_pylist([row | {"batch": batch} for row in corrections], CORRECTIONS)
    run.write_table(f"corrections/part-{batch:05d}-{uuid4().hex}.parquet", table)


def with_corrections(answers: pa.Table, recipe: Recipe, notes: list[str]) -> pa.Table:
    """The answers, labelled with the grades that people gave them in the runs of `recipe.corrections`."""
    for source in recipe.corrections:
        answers = _labelled_from(RunFolder(source), answers, list(recipe.data.credits), notes)
    return answers


def _labelled_from(source: RunFolder, answers: pa.Table, labels: list[str], notes: list[str]) -> pa.Table:
    read_manifest(source)
    with connect(source.datasets()) as database:
        database.register("new_answers", answers.append_column("place", pa.arange(0, len(answers))))
        merged = database.sql(_WITH_PEOPLES_GRADES).to_arrow_table()
        [held] = rows(database, "SELECT count(*) AS grades FROM final_grades WHERE by_person(graded_by)")
    found = pc.sum(merged["found"]).as_py()
    note = f"Took {found:,} of the {counted(held['grades'], 'grade')} that people gave in {source}."
    if found < held["grades"]:
        note += " The others' answers, or their ids, have changed or gone."
    notes.append(note)
    if not found:
        raise InputError(f"{source} holds no person's grade of these answers. Bring grades in with `asag review`.")
    if unknown := set(merged["label"].drop_null().unique().to_pylist()) - set(labels):
        raise InputError(f"{source} has the label {min(unknown)!r}, and this grader's are {', '.join(labels)}.")
    for name in ("label", "score", "max_score"):
        field = ANSWERS.field(name)
        answers = answers.set_column(ANSWERS.get_field_index(name), field, merged[name].cast(field.type))
    return answers
