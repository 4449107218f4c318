"""Getting a run ready to be marked: reading and grading the exam, and taking in what has changed since."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds

from asag.data import read_source
from asag.data.names import answer_name, question_name
from asag.data.records import counted
from asag.data.revised import former_ids, with_former_ids
from asag.errors import InputError, JobError
from asag.exam.exam import require_size
from asag.exam.learning.criteria import rubric_items
from asag.exam.reader import RunReader
from asag.exam.settings import LIGHT_MODEL, LIGHT_SETTINGS
from asag.exam.stored import StoredMarking
from asag.grader.interface import ScoringGrader
from asag.grader.kinds import find_grader, is_endpoint
from asag.pipeline.job import Options, run_stages
from asag.pipeline.request import Order, order_for
from asag.progress import Progress
from asag.runs.answers import fingerprint_rows
from asag.runs.database import Tables, connect, rows
from asag.runs.folder import RunFolder
from asag.runs.lock import locked
from asag.runs.manifest import read_manifest, read_or_start_manifest
from asag.tables import EARLIER_MARKS, Row

_GRADED = """
    SELECT answer_id, key, student_id, name, question_id, question, "references", answer, label, max_score, criteria,
           max_points, grade, points
    FROM answers JOIN final_grades USING (answer_id) LEFT JOIN students USING (student_id)
    ORDER BY question_id, name, student_id, answer_id
"""
_PEOPLES_MARKS = """
    SELECT DISTINCT question, "references", answer, grade AS label, round(least(points / max_points, 1), 9) AS credit
    FROM answers JOIN final_grades USING (answer_id)
    WHERE by_person(graded_by) AND grade IS NOT NULL AND trim(answer) <> ''
"""
_WORDING = ["question", "references"]
_NEWS = {
    "The wording or key has changed": _WORDING,
    "The points have changed": ["max_score"],
    "The table's rubric has changed, and replaces any from the page,": ["criteria"],
}
_MOST_LISTED = 30


def graded_answers(tables: Tables) -> list[Row]:
    with connect(tables) as database:
        return list(rows(database, _GRADED))


def is_ready(run: RunFolder) -> bool:
    """Whether it can be marked without its source, as one can whose page opened before the grading was done."""
    manifest = read_manifest(run)
    return bool(run.files("grades") or (manifest.marked and manifest.is_grading and run.files("scale")))


class _StillReadingError(Exception):
    pass


def read_exam(run: RunFolder, values: Mapping[str, Any], overwrite: bool, patience: float = math.inf) -> list[Row]:
    """Grades what the run has not graded. If a question has been revised, returns the grades as they were before.

    A grader that needs over `patience` seconds leaves that to `finish_grading`, unless the new grades must be listed.
    """
    order = order_for(
        run, ["grade"], None, LIGHT_SETTINGS | dict(values) if values.get("model") == LIGHT_MODEL else values
    )
    answers = _answers_of(order)
    require_size(len(answers))
    before = graded_answers(run.datasets())
    pairs = _successors(before, graded_answers({"answers": answers})) if before else []
    is_revised = len(pairs) == len(before) and any(
        old[it] != new[it] for old, new in pairs for it in [*_WORDING, "max_score", "criteria"]
    )
    # Grades come back from the stored states at no cost. Explanations and attacks do not, so those need --overwrite.
    overwrite = overwrite or (is_revised and set(read_or_start_manifest(run).stages) == {"grade"})
    with suppress(_StillReadingError):
        _grade_from_states(order, math.inf if is_revised or is_endpoint(order.recipe.model) else patience, overwrite)
    if is_endpoint(order.recipe.model):
        # Only now has the user named it. It has graded every answer, so the run holds all the replies.
        with locked(run), Progress() as progress:
            grader = find_grader(order.recipe.model, order.recipe.grader).load(order.recipe.grader, None)
            grader.work_for(run)
            _recall_outputs(run, grader, progress)
    return before if is_revised else []


def finish_grading(run: RunFolder) -> None:
    """For the holder of the run's lock. Answers that have since changed or moved are left to the next `read_exam`."""
    if (manifest := read_manifest(run)).is_grading:
        with suppress(InputError):
            order = order_for(run, ["grade"], None, {})
            if fingerprint_rows(ds.dataset(_answers_of(order))) == manifest.stages["grade"].input:
                _grade_from_states(order, math.inf, has_lock=True)


def _answers_of(order: Order) -> pa.Table:
    answers = read_source(None, order.recipe.data).answers
    return with_former_ids(answers, former_ids(ds.dataset(answers), order.run.dataset("answers")))


def _grade_from_states(order: Order, patience: float, overwrite: bool = False, has_lock: bool = False) -> None:
    on_load = partial(_recall_outputs, order.run, patience=patience)
    options = Options(overwrite=overwrite, allow_errors=True, on_load=on_load, quiet=True, has_lock=has_lock)
    if failure := run_stages([order], options):
        raise JobError(failure)


def _recall_outputs(run: RunFolder, grader: ScoringGrader, progress: Progress, patience: float = math.inf) -> None:
    """One pass gives both the states and the grade, so the grade stage is left nothing to ask the model."""
    if written := [row for row in run.dataset("answers").to_table().to_pylist() if row["answer"].strip()]:
        written += rubric_items(written)
        (reader := RunReader(run, progress, grader)).prepare(written, patience)
        if reader.waiting:
            raise _StillReadingError
        outputs = reader(written).outputs
        is_graded = np.isfinite(outputs).all(1)
        inputs = [answer.input for answer in grader.encoder.prepare(list(compress(written, is_graded)))]
        if inputs:
            grader.remember(inputs, outputs[is_graded])


def _successors(before: list[Row], after: list[Row]) -> list[tuple[Row, Row]]:
    """Each answer that is still there, with any label that it had, beside what it has become."""
    found = {row["key"]: row for row in after}
    pairs = [(old, found[old["key"]]) for old in before if old["key"] in found]
    return [(old, new) for old, new in pairs if old["label"] in (None, new["label"])]


def changed_grades(stored: StoredMarking, before: list[Row]) -> list[str]:
    pairs = _successors(before, graded_answers(stored.tables))
    lines = [
        f"  {answer_name(new)}: {_grade(old)} is now {_grade(new)}" for old, new in pairs if _grade(old) != _grade(new)
    ]
    notes = []
    for news, columns in _NEWS.items():
        if names := sorted({question_name(new) for old, new in pairs if any(old[it] != new[it] for it in columns)}):
            notes.append(f"{news} for the question {', '.join(names)}.")
    if second_look := len(stored.standings.having["second_look"]):
        notes.append(f"The page offers {counted(second_look, 'marked answer')} for a second look.")
    else:
        notes.append("Each mark keeps its share of the points, or its verdicts, and needs no second look.")
    if stored.standings.releases:
        notes.append(f"Released grades stand still until you run `asag regrade {stored.run}`.")
    more = [f"  and {len(lines) - _MOST_LISTED:,} more"] if len(lines) > _MOST_LISTED else []
    return [" ".join([*notes, f"{counted(len(lines), 'grade')} changed."]), *lines[:_MOST_LISTED], *more]


def _grade(row: Row) -> str:
    return "ungraded" if row["grade"] is None else f"{row['grade']} ({row['points']:g} of {row['max_points']:g})"


def take_earlier_marks(run: RunFolder, sources: list[str]) -> None:
    """They are copied, so that the run needs no other. Those of other questions are kept too, and do nothing."""
    tables = [run.dataset("earlier_marks").to_table()]
    labels = set(run.dataset("scale").to_table()["label"].to_pylist())
    for source in map(RunFolder, sources):
        read_manifest(source)
        with connect(source.datasets()) as database:
            marks = database.sql(_PEOPLES_MARKS).to_arrow_table().cast(EARLIER_MARKS)
        if not len(marks) or str(source) == str(run):
            raise InputError(f"--earlier takes another run in which people have marked answers, and {source} is none.")
        if unknown := set(marks["label"].to_pylist()) - labels:
            raise InputError(f"{source} has the label {min(unknown)!r}, which this exam's grader does not give.")
        tables += [marks, source.dataset("earlier_marks").to_table()]
    with connect({"earlier_marks": pa.concat_tables(tables)}) as database:
        distinct = database.sql("SELECT DISTINCT * FROM earlier_marks ORDER BY ALL").to_arrow_table()
    run.write_table("earlier_marks/part-00000.parquet", distinct.cast(EARLIER_MARKS))
