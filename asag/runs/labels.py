"""What people's grades mean for a job: labels for another run, or work that changed answers would set aside."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from asag.data.records import counted
from asag.data.revised import former_ids, with_former_ids
from asag.errors import InputError
from asag.runs.database import connect, current_tables, rows
from asag.runs.folder import RunFolder
from asag.runs.manifest import read_manifest
from asag.tables import ANSWERS

# A correction outranks a label in the new input, and that outranks one in the earlier run's input.
_WITH_PEOPLES_GRADES = """
    SELECT if(taken, grade, label) AS label, if(taken, coalesce(max_score, 1), max_score) AS max_score,
           if(taken, round(least(points / max_points, 1) * coalesce(joined.max_score, 1), 6), score) AS score, found
    FROM (
        SELECT *, by_person(graded_by) AND grade IS NOT NULL AS found,
               found AND (graded_by = 'correction' OR label IS NULL) AS taken
        FROM new_answers LEFT JOIN final_grades ON key = answer_key(new_answers.answer_id, answer)
    ) AS joined
    ORDER BY place
"""


def with_corrections(answers: pa.Table, sources: Sequence[str], labels: list[str], notes: list[str]) -> pa.Table:
    """The answers, labelled with the grades that people gave them in these runs."""
    for source in sources:
        answers = _labelled_from(RunFolder(source), answers, labels, notes)
    return answers


def _labelled_from(source: RunFolder, answers: pa.Table, labels: list[str], notes: list[str]) -> pa.Table:
    read_manifest(source)
    as_known = with_former_ids(answers, former_ids(ds.dataset(answers), source.dataset("answers")))
    with connect(source.datasets()) as database:
        database.register("new_answers", as_known.append_column("place", pa.arange(0, len(answers))))
        merged = database.sql(_WITH_PEOPLES_GRADES).to_arrow_table()
        [given] = rows(
            database, "SELECT count(*) AS grades FROM final_grades WHERE by_person(graded_by) AND grade NOTNULL"
        )
    found = pc.sum(merged["found"]).as_py()
    note = f"Took {found:,} of the {counted(given['grades'], 'grade')} that people gave in {source}."
    if found < given["grades"]:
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


def marks_at_stake(run: RunFolder, answers: ds.Dataset) -> str:
    """A mark holds for one text, so it would not pass to an answer that now reads differently."""
    tables, counts = current_tables(run.datasets()), []
    for each in (run.dataset("answers"), answers) if "ledger" in tables else ():
        with connect({**tables, "answers": each}) as database:
            counts.append(len(database.sql("FROM unused_marks")))
    lost = counts[1] - counts[0] if counts else 0
    return f" (with --overwrite, {counted(lost, 'grade')} that people gave would be kept but not used)" * (lost > 0)
