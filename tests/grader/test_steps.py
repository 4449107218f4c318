import pytest

import asag
from asag.attacks import AttackSettings, plan_sweeps
from asag.attacks.run import attacking_steps
from asag.data import as_answers
from asag.data.peers import Peers
from asag.review.grades import grading_steps
from asag.review.thresholds import ReviewSettings
from asag.text import TextSettings
from tests.tiny_models import answers_of

[REPEAT] = plan_sweeps(AttackSettings(attacks=["repeat-1x"]))


@pytest.mark.parametrize(
    ("steps", "texts"),
    [(grading_steps(ReviewSettings()), set()), (attacking_steps(REPEAT, TextSettings()), {"it is dark it is dark"})],
)
def test_only_the_texts_that_the_result_holds_go_past_encoding(tiny_model, steps, texts):
    grader = asag.load_grader(tiny_model())
    answers = as_answers(answers_of("it is dark", question="Why dark?", reference="A dark lamp"), grader.scale)
    peers = Peers(answers)
    rows = steps.encode(grader, steps.prepare(grader, answers, peers), peers).to_pylist()
    assert {str(value) for row in rows for value in row.values() if "dark" in str(value)} == texts
