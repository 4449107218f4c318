"""A job's answers in the order in which a run stores them, ready to be read in batches."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds

from asag.data.read import read_source
from asag.data.settings import DataSettings


@dataclass(frozen=True)
class AnswersByQuestion:
    """`answers` are sorted by `question_id` and then `answer_id`. The notes name all that was left out or changed."""

    answers: ds.Dataset
    students: pa.Table
    notes: list[str]


def read_by_question(settings: DataSettings, scratch: Path) -> AnswersByQuestion:
    """The answers may lie in the folder `scratch`, which must outlive the result."""
    read = read_source(None, settings)
    answers = read.answers.sort_by([("question_id", "ascending"), ("answer_id", "ascending")])
    return AnswersByQuestion(ds.dataset(answers), read.students, read.findings.notes)
