import pytest

from asag import InputError
from asag.recipe import BUNDLED, Recipe, load_recipe, parse_assignments
from asag.training.points import choose_points
from asag.training.settings import Range, search_space


def with_set(*assignments):
    return Recipe().with_values(parse_assignments(assignments))


@pytest.mark.parametrize("name", [path.stem for path in BUNDLED.glob("*.yaml")])
def test_a_bundled_recipe_survives_the_manifest(name):
    recipe = load_recipe(name)
    assert Recipe.checked(recipe.model_dump(mode="json")) == recipe


def test_the_studies_recipes_hold_the_published_settings():
    willms, exasag = load_recipe("willms-pado"), load_recipe("exasag")
    assert (willms.train.learning_rate, willms.train.batch_size, willms.max_tokens) == (5e-5, 8, 256)
    assert (len(willms.train.seed), willms.train.eligible_epochs[-1]) == (3, 6)
    assert (exasag.model, exasag.inputs) == ("allenai/scibert_scivocab_uncased", "question")
    assert (exasag.train.learning_rate, exasag.train.weight_decay, exasag.train.eligible_epochs) == (2e-5, 0.01, [3])


def test_lists_and_ranges_are_searched_but_epochs_are_one_run():
    recipe = with_set(
        "train.epochs=[4, 2]", "train.learning_rate={min: 1e-5, max: 1e-4, log: true}", "inputs=[reference, both]"
    )
    space = search_space(recipe.train, recipe.grader_values)
    assert (space["epochs"], recipe.train.eligible_epochs) == (4, [2, 4])
    points = choose_points(space | {"batch_size": Range(min=7, max=8)}, recipe.train)
    assert {point["inputs"] for point in points} == {"reference", "both"}
    assert all(1e-5 <= point["learning_rate"] <= 1e-4 for point in points)
    assert {point["batch_size"] for point in points} == {7, 8}
    assert recipe.grader.inputs is None


def test_a_recipe_file_finds_its_data_beside_it(tmp_path):
    (tmp_path / "mine.yaml").write_text("data: {path: answers.csv}\ntrain: {learning_rate: 3e-5}")
    recipe = load_recipe(str(tmp_path / "mine.yaml"))
    assert (recipe.data.path, recipe.train.learning_rate) == (str(tmp_path / "answers.csv"), 3e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("train: {epoch: 2}", "Did you mean 'train.epochs'"), ("train: [", "not valid YAML"), ("- a", "key: value")],
)
def test_a_bad_recipe_file_names_its_fault(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_recipe(str(tmp_path / "mine.yaml"))
