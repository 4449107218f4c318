"""A plain function as the grader, through the commands."""

import pyarrow.compute as pc
import pytest

import asag
from asag.attacks import GROUPS
from asag.runs.folder import RunFolder, run_for_each
from tests.pipeline import own_graders
from tests.rows import assert_same_rows, table
from tests.tiny_models import COURSE

pytestmark = pytest.mark.usefixtures("without_ray")

OVERLAP, LENGTH = "tests.pipeline.own_graders:overlap", "tests.pipeline.own_graders:length"
METHODS = ["shap", "occlusion", "sentence-shapley"]


def test_it_goes_through_grade_explain_attack_and_report(cli, tmp_path, course):
    work = [f"--set=explain.methods={METHODS}", "--set=explain.limit=6", "--set=attack.limit=10"]
    result = cli(
        "run", "fast", "--data", COURSE, "--model", OVERLAP, "--out", tmp_path, *work, "--set=attack.random_items=5"
    )

    assert result.status == 0, result.err
    grades = {row["answer_id"]: row["probability"] for row in table(tmp_path, "grades").to_pylist()}
    written = [row for row in course.to_pylist() if row["answer"].strip()]
    assert [grades[row["answer_id"]] for row in written] == pytest.approx(own_graders.overlap(written))
    explained = table(tmp_path, "attributions")
    assert set(explained["method"].to_pylist()) >= set(METHODS)
    references = {row["answer_id"]: " ".join(row["references"]).lower().split() for row in written}
    for row in explained.filter(pc.field("method") == "occlusion").to_pylist():
        best = max(row["words"], key=lambda word: word["score"])
        assert best["score"] <= 0 or any(best["text"].lower() in word for word in references[row["answer_id"]])
    attacks = table(tmp_path, "attacks")
    assert set(attacks["attack"].to_pylist()) <= set(GROUPS["standard"])
    assert set(attacks.filter(pc.field("attack") == "shuffled-reference")["predicted"].to_pylist()) == {"correct"}
    assert OVERLAP in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["explain", "--method=shap", "--method=ig"], "ig"),
        (["attack", "--attack=shuffle", "--attack=trigger-search"], "trigger-search"),
        (["train"], "Training"),
        (["harden"], "Hardening"),
        (["grade", "--set=max_tokens=64"], "max_tokens"),
    ],
)
def test_what_it_cannot_serve_is_refused_by_name_before_any_work(cli, tmp_path, arguments, name):
    own_graders.asked.clear()
    result = cli(*arguments, COURSE, "--model", OVERLAP, "--out", tmp_path / "run")
    assert (result.status, name in result.err) == (2, True), result.err
    assert (own_graders.asked, (tmp_path / "run").exists()) == ([], False)


def test_the_default_methods_give_way_and_say_so(cli, tmp_path):
    result = cli("explain", COURSE, "--model", OVERLAP, "--out", tmp_path, "--set=explain.limit=2")
    assert (result.status, "cannot be explained by ig" in result.err) == (0, True)
    assert "shap" in table(tmp_path, "attributions")["method"].to_pylist()


def test_an_edit_to_the_module_of_a_partial_makes_another_grader(cli, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    code = "from functools import partial\ngrade = partial(lambda share, rows: [share] * len(rows), {})"
    command = ["grade", COURSE, "--model", "edited_grader:grade", "--out", tmp_path / "run"]
    (tmp_path / "edited_grader.py").write_text(code.format(0.9))
    assert cli(*command).status == 0
    (tmp_path / "edited_grader.py").write_text(code.format(0.1))
    assert "has changed" in cli(*command).err


def test_a_run_is_never_named_after_credentials(tmp_path):
    runs = run_for_each(RunFolder(tmp_path), ["s3://KEY:SECRET@one/run", "s3://KEY:SECRET@two/run"])
    assert list(map(str, runs.values())) == [f"{tmp_path}/one-run", f"{tmp_path}/two-run"]


made = []


def counted(answer, context):
    made.append(answer)
    return f"{answer} {context.random.random()}"


def test_several_graders_share_the_items_of_one_sweep(cli, tmp_path, course):
    attack = f"{__name__}:counted"
    made.clear()
    result = cli("attack", COURSE, "--model", OVERLAP, "--model", LENGTH, "--out", tmp_path, "--attack", attack)

    assert result.status == 0, result.err
    assert len(made) == len(course)
    for run, function in zip(sorted(tmp_path.iterdir()), (own_graders.length, own_graders.overlap), strict=True):
        assert_same_rows(table(run, "attacks"), asag.attack(asag.load_grader(function), course, attack), "item_id")
