"""People's corrections, kept apart from the model's grades. Shards are only ever added, and no stage removes them."""

from datetime import UTC, datetime
from pathlib import PurePosixPath
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from asag.data.names import answer_name
from asag.data.records import counted
from asag.data.revised import former_ids, with_former_ids
from asag.errors import InputError
from asag.exam.gradebook.export import graded_manifest
from asag.exam.gradebook.marks import Mark, read_corrections
from asag.grader.calibration import question_key
from asag.recipe import Recipe
from asag.runs.database import connect, rows
from asag.runs.folder import RunFolder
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


_ANSWERS = """
    SELECT answer_id, key, max_points, graded_by, student_id, name, email, attempt, question_id, question, "references",
           answer, coalesce(twins, key) AS twins
    FROM answers JOIN final_grades USING (answer_id) LEFT JOIN students USING (student_id) LEFT JOIN learned USING (key)
"""


def import_corrections(run: RunFolder, files: list[str], encoding: str | None, marker: str | None = None) -> str:
    """Stores nothing unless every file can be read whole. Returns what the user must be told. Hold the run's lock."""
    pass_mark = graded_manifest(run).settings["data"]["pass_mark"]
    with connect(run.datasets()) as database:
        scale = Scale.from_table(run.dataset("scale").to_table(), pass_mark)
        answers = {row["key"]: row for row in rows(database, _ANSWERS)}
        earlier = {row["key"]: row for row in rows(database, "FROM standing_corrections")}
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
                    f"{sources[clash]} and {name} give {answer_name(answers[clash])} different grades. "
                    "Nothing was stored. Review them one at a time, the one that should hold last."
                )
            marks |= found
            sources |= dict.fromkeys(found, name)
    _require_twins_alike(marks, answers)
    new = [key for key, mark in marks.items() if _changes(mark, answers[key], earlier.get(key))]
    if new:
        highest = pc.max(run.dataset("corrections").to_table(columns=["batch"])["batch"]).as_py()
        batch = {"batch": 0 if highest is None else highest + 1}
        store_batch(run, [correction(answers[key], marks[key], sources[key], marker) | batch for key in new])
    replaced = sum(answers[key]["graded_by"] in ("correction", "input") for key in new)
    changes = f"{len(new) - replaced:,} new, {replaced:,} in place of a person's earlier grade"
    return f"Read {counted(len(marks), 'correction')}: {changes}."


def _changes(mark: Mark, answer: Row, standing: Row | None) -> bool:
    if standing is None:
        return mark.label is not None
    # The same grade is news if the question has changed since.
    is_confirmed = standing["question_key"] not in (None, question_key(answer))
    return is_confirmed or mark != Mark(standing["label"], standing["score"], mark.comment and standing["comment"])


def _require_twins_alike(marks: dict[str, Mark], answers: dict[str, Row]) -> None:
    first: dict[str, str] = {}
    for key, mark in marks.items():
        other = first.setdefault(answers[key]["twins"], key)
        if (mark.label, mark.score) != (marks[other].label, marks[other].score):
            raise InputError(
                f"Different grades are given to {answer_name(answers[other])} and {answer_name(answers[key])}, "
                "which are the same but for case, spacing and punctuation. "
                "Nothing was stored. Keep one grade: it holds for both."
            )


def correction(answer: Row, mark: Mark, source: str | None = None, marker: str | None = None) -> Row:
    """A row of `corrections`, but for its batch."""
    what = {"key": answer["key"], "answer_id": answer["answer_id"], "max_score": answer["max_points"]}
    circumstances = {"source": source, "marker": marker, "marked_at": datetime.now(UTC)}
    return mark._asdict() | what | circumstances | {"question_key": question_key(answer)}


def store_batch(run: RunFolder, corrections: list[Row]) -> None:
    """It takes no stored shard's name, whichever shards have been removed."""
    name = f"corrections/part-{corrections[0]['batch']:05d}-{uuid4().hex}.parquet"
    run.write_table(name, pa.Table.from_pylist(corrections, CORRECTIONS))


def with_corrections(answers: pa.Table, recipe: Recipe, notes: list[str]) -> pa.Table:
    """The answers, labelled with the grades that people gave them in the runs of `recipe.corrections`."""
    for source in recipe.corrections:
        answers = _labelled_from(RunFolder(source), answers, list(recipe.data.credits), notes)
    return answers


def _labelled_from(source: RunFolder, answers: pa.Table, labels: list[str], notes: list[str]) -> pa.Table:
    read_manifest(source)
    as_known = with_former_ids(answers, former_ids(ds.dataset(answers), source.dataset("answers")))
    with connect(source.datasets()) as database:
        database.register("new_answers", as_known.append_column("place", pa.arange(0, len(answers))))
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
