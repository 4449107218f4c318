import pyarrow as pa
import pytest

from asag import InputError
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.settings import GraderSettings
from asag.pipeline.request import Order, check_request, order_for
from asag.pipeline.stages import STAGES
from asag.recipe import Recipe, load_recipe
from asag.runs.folder import RunFolder
from asag.scale import Scale
from tests.tiny_models import COURSE


@pytest.fixture
def checked(tmp_path):
    return lambda recipe, stages: check_request(Order(RunFolder(tmp_path / "run"), recipe, stages), tmp_path)


@pytest.mark.parametrize(
    ("splits", "taken"),
    [
        (["train", "dev", None], ["dev", None]),
        (["train", "dev", "test"], ["test"]),
        (["dev", "unseen-answers"], ["unseen-answers"]),
    ],
)
def test_a_corpus_recipe_works_on_what_training_left_aside(splits, taken):
    task, *_ = STAGES["attack"].tasks(load_recipe("semeval"), frozenset())
    answers = pa.table({"split": splits})
    assert answers.filter(task.answers.in_splits(answers, "attack"))["split"].to_pylist() == taken


@pytest.mark.parametrize(("families", "hardens"), [([], True), (["repeats"], False)])
def test_a_run_hardens_a_trained_grader_unless_it_is_hardened(checked, tiny_model, tmp_path, families, hardens):
    grader = CrossEncoder.open(tiny_model(), GraderSettings())
    grader.hardened_against = families
    grader.save(tmp_path)
    values = {"model": str(tmp_path), "harden.enabled": True, "train.frozen_layers": 0}
    request = checked(load_recipe("demo").with_values(values), list(STAGES))
    assert ("train" in request.stages, bool(request.training and request.training.fine_tunes)) == (hardens, False)


def test_a_scoring_grader_keeps_its_scale_and_labels_by_its_own_pass_mark(checked, tiny_model, tmp_path):
    scale, data = Scale(scored=True, pass_mark=0.8, step=0.5, tolerance=0.1), tmp_path / "answers.csv"
    CrossEncoder.open(tiny_model(), GraderSettings(), scale=scale).save(tmp_path / "model")
    data.write_text("reference,answer,score,label\n" + "".join(f"r,a{n},{n}/10,correct\n" for n in range(10)))
    recipe = Recipe().with_values({"model": str(tmp_path / "model"), "data.path": str(data)})
    for request in (checked(recipe, [stage]) for stage in ("train", "grade")):
        labels = request.answers.to_table().sort_by("score")["label"].to_pylist()
        assert (request.scale, labels) == (scale, ["incorrect"] * 8 + ["correct"] * 2)
    with pytest.raises(InputError, match=r"pass_mark=0\.8"):
        checked(recipe.with_values({"data.pass_mark": 0.5}), ["grade"])


def test_a_trained_grader_keeps_its_input_settings_unless_the_user_sets_them(tiny_model, tmp_path):
    CrossEncoder.open(tiny_model(), GraderSettings(inputs="both", nearest_references=0, max_tokens=64)).save(
        tmp_path / "m"
    )
    given = {"model": str(tmp_path / "m"), "data.path": str(COURSE)}

    def settings(recipe, values):
        order = order_for(RunFolder(tmp_path / "run"), ["grade"], recipe, given | values)
        return check_request(order, tmp_path).settings.input_settings

    own = settings(None, {})
    assert (own["inputs"], own["nearest_references"], own["max_tokens"]) == ("both", 0, 64)
    assert [settings(recipe, {}) for recipe in ("fast", "accurate")] == [own] * 2
    assert settings("fast", {"nearest_references": 2}) == own | {"nearest_references": 2}


def test_every_location_in_a_recipe_counts_from_its_folder_and_is_stored_without_keys(tmp_path):
    (tmp_path / "grader").mkdir()
    text = "model: {0}grader\ncorrections: [{0}old]\ndata: {{path: {0}a.csv, questions: {0}q.csv}}\n"
    text += "attack: {{word_list: {0}words.txt}}\n"

    def stored(prefix):
        (tmp_path / "own.yaml").write_text(text.format(prefix))
        settings = load_recipe(str(tmp_path / "own.yaml")).model_dump(mode="json")
        data = settings["data"]
        return [
            settings["model"],
            *settings["corrections"],
            data["path"],
            data["questions"],
            settings["attack"]["word_list"],
        ]

    names = ["grader", "old", "a.csv", "q.csv", "words.txt"]
    assert stored("") == [str(tmp_path / name) for name in names]
    assert stored("s3://KEY:SECRET@bucket/") == [f"s3://bucket/{name}" for name in names]
