"""The run's own copy of the answers. It only grows, so that stored results stay true."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from asag.draws import digest
from asag.runs.folder import RunFolder

_ROWS_IN_A_SLICE = 10_000


@dataclass(frozen=True)
class AnswerChanges:
    added: pa.Table
    conflict: str | None


def fingerprint_answers(answers: pa.Table) -> str:
    ordered = answers.sort_by("answer_id")
    slices = range(0, len(ordered), _ROWS_IN_A_SLICE)
    return digest([digest(ordered.slice(start, _ROWS_IN_A_SLICE).to_pydict()) for start in slices])


def compare_answers(run: RunFolder, answers: pa.Table) -> AnswerChanges:
    stored = run.dataset("answers").to_table()
    added = answers.filter(pc.invert(pc.is_in(answers["answer_id"], stored["answer_id"].combine_chunks())))
    places = pc.index_in(stored["answer_id"], answers["answer_id"].combine_chunks())
    if places.null_count:
        first = stored["answer_id"].filter(places.is_null())[0]
        return AnswerChanges(added, f"the input lacks {places.null_count} of its answers, such as {first}")
    given = answers.take(places)
    for column in stored.column_names:
        if not stored[column].equals(given[column]):
            pairs = zip(stored["answer_id"], stored[column], given[column], strict=True)
            first = next(answer_id for answer_id, old, new in pairs if old != new)
            return AnswerChanges(added, f"the column {column} has changed, first in the answer {first}")
    return AnswerChanges(added, None)


def append_answers(run: RunFolder, added: pa.Table) -> None:
    if len(added):
        run.write_table(f"answers/part-{len(run.files('answers')):05d}.parquet", added)


def store_students(run: RunFolder, students: pa.Table) -> None:
    """No result depends on a name, so a changed one simply replaces the old."""
    if len(students) and not students.equals(run.dataset("students").to_table()):
        run.write_table("students/part-00000.parquet", students)


def read_all_answers(run: RunFolder) -> pa.Table:
    return with_roles(run.dataset("answers").to_table(), run.dataset("roles").to_table())


def read_answers_by_id(run: RunFolder, answer_ids: list[str]) -> pa.Table:
    """In the order asked for, with each answer's role in training as its split."""
    ids = pa.array(answer_ids, pa.string())
    wanted = pc.field("answer_id").isin(ids)
    answers = run.dataset("answers").to_table(filter=wanted)
    answers = answers.take(pc.index_in(ids, answers["answer_id"].combine_chunks()))
    return with_roles(answers, run.dataset("roles").to_table(filter=wanted))


def answers_in_role(run: RunFolder, role: str) -> pa.Table:
    holders = run.dataset("roles").to_table(filter=pc.field("role") == role)
    return read_answers_by_id(run, holders["answer_id"].to_pylist())


def with_roles(answers: pa.Table, roles: pa.Table) -> pa.Table:
    role = roles["role"].take(pc.index_in(answers["answer_id"], roles["answer_id"].combine_chunks()))
    return answers.set_column(answers.schema.get_field_index("split"), "split", pc.coalesce(role, answers["split"]))
