"""A stage that the rest of the code has never heard of is planned, resumed and overwritten like any other."""

import pyarrow as pa
import pytest
import typer
from typer.testing import CliRunner

from asag.cli.stages import stage_command
from asag.grader.steps import Steps
from asag.pipeline.stages import STAGES
from asag.pipeline.stages.stage import Stage
from asag.pipeline.tasks import Task
from tests.pipeline import own_graders
from tests.rows import table
from tests.tiny_models import COURSE


def margins(grader, answers, peers):
    scores = grader.score(answers.to_pylist())
    return pa.table({"answer_id": answers["answer_id"], "margin": [abs(score.log_odds) for score in scores]})


MARGIN = Stage(
    summary="Say how far each answer is from the other grade.",
    title="Margins",
    outputs=("margins",),
    tasks=lambda recipe, abilities: [Task("margin", "margins", Steps(model=margins))],
)


@pytest.mark.usefixtures("without_ray")
def test_one_record_and_one_line_make_a_stage(monkeypatch, tmp_path, course, cli):
    monkeypatch.setitem(STAGES, "margin", MARGIN)
    app = typer.Typer()
    app.command()(stage_command("margin"))

    def answers_asked(*options):
        own_graders.asked.clear()
        arguments = [str(COURSE), "--model=tests.pipeline.own_graders:overlap", f"--out={tmp_path}", *options]
        assert f"Margins: {tmp_path}/margins" in CliRunner().invoke(app, arguments, catch_exceptions=False).output
        assert len(table(tmp_path, "margins")) == len(course)
        return len(own_graders.asked)

    first = answers_asked()
    assert first > 0
    assert (answers_asked(), answers_asked("--overwrite")) == (0, first)
    assert cli("query", tmp_path, "select count(*) as n from margins", "--format=csv").out == f"n\n{len(course)}\n"
