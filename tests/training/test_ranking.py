import pyarrow as pa
import pytest

from asag.metrics.database import connect
from asag.report.trials import trials
from asag.scale import Scale
from asag.tables import TRIALS


@pytest.mark.parametrize(("scored", "expected"), [(False, [("b", 2), ("a", 1)]), (True, [("a", 2), ("b", 2)])])
def test_the_report_ranks_scores_by_loss_and_labels_by_f1_and_then_loss(scored, expected):
    figures = [("a", 1, 0.8, 0.5), ("a", 2, 0.7, 0.1), ("b", 1, 0.8, 0.4), ("b", 2, 0.8, 0.3)]
    epochs = [dict(zip(("trial", "epoch", "dev_macro_f1", "dev_loss"), row, strict=True)) for row in figures]
    view = trials(connect({"trials": pa.Table.from_pylist(epochs, TRIALS), "scale": Scale(scored=scored).table()}))
    assert [(trial.best["trial"], trial.best["epoch"]) for trial in view.trials] == expected
