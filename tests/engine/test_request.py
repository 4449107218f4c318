import pyarrow as pa
import pytest

from asag.engine.flow import STAGES
from asag.engine.request import check_request
from asag.engine.tasks import plan_tasks, select_answers
from asag.grader import Grader
from asag.grader.settings import GraderSettings
from asag.recipe import load_recipe


@pytest.mark.parametrize(
    ("splits", "taken"),
    [
        (["train", "dev", None], ["dev", None]),
        (["train", "dev", "test"], ["test"]),
        (["dev", "unseen-answers"], ["unseen-answers"]),
    ],
)
def test_a_corpus_recipe_works_on_what_training_left_aside(splits, taken):
    task = plan_tasks(load_recipe("semeval"), ["attack"])[0]
    assert select_answers(pa.table({"split": splits}), task)["split"].to_pylist() == taken


@pytest.mark.parametrize(("families", "hardens"), [([], True), (["repeats"], False)])
def test_a_run_hardens_a_trained_grader_unless_it_is_hardened(tiny_model, tmp_path, families, hardens):
    grader = Grader.open(tiny_model(), GraderSettings())
    grader.hardened_against = families
    grader.save(tmp_path)
    request = check_request(load_recipe("demo").with_values({"model": str(tmp_path), "harden.enabled": True}), STAGES)
    assert ("train" in request.stages, request.searches) == (hardens, False)
