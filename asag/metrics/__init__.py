"""A run's tables in, small tables of figures out. docs/reference/metrics.md gives every column and formula."""

from asag.metrics.comparison import compare
from asag.metrics.evaluation import evaluate
from asag.metrics.overlap import (
    average_precision,
    marked_words,
    marks_by_marker,
    marks_iou,
    random_average_precision,
    rationale_iou,
    word_average_precision,
)
from asag.metrics.resampling import question_interval
from asag.metrics.summary import summary_tables
from asag.runs.database import Tables

__all__ = [
    "Tables",
    "average_precision",
    "compare",
    "evaluate",
    "marked_words",
    "marks_by_marker",
    "marks_iou",
    "question_interval",
    "random_average_precision",
    "rationale_iou",
    "summary_tables",
    "word_average_precision",
]
