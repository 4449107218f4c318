import pyarrow as pa
import pytest

from asag import InputError
from asag.grader import Grader
from asag.grader.settings import GraderSettings
from asag.pipeline.job import STAGES
from asag.pipeline.request import check_request
from asag.pipeline.tasks import plan_tasks, select_answers
from asag.recipe import Recipe, load_recipe
from asag.scale import Scale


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


def test_a_scoring_grader_keeps_its_scale_and_labels_by_its_own_pass_mark(tiny_model, tmp_path):
    scale, data = Scale(scored=True, pass_mark=0.8, step=0.5, tolerance=0.1), tmp_path / "answers.csv"
    Grader.open(tiny_model(), GraderSettings(), scale=scale).save(tmp_path / "model")
    data.write_text("reference,answer,score,label\n" + "".join(f"r,a{n},{n}/10,correct\n" for n in range(10)))
    recipe = Recipe().with_values({"model": str(tmp_path / "model"), "data.path": str(data)})
    for request in (check_request(recipe, [stage]) for stage in ("train", "grade")):
        assert (request.scale, request.answers["label"].to_pylist()) == (scale, ["incorrect"] * 8 + ["correct"] * 2)
    with pytest.raises(InputError, match=r"pass_mark=0\.8"):
        check_request(recipe.with_values({"data.pass_mark": 0.5}), ["grade"])
