"""People's corrections outlast the revision of a question that has no id of its own."""

import json

import pytest

from tests.data.layouts import save
from tests.rows import table

pytestmark = pytest.mark.usefixtures("without_ray")

GRADER = "tests.pipeline.own_graders:length"
SHEET = [["student", "question", "correction"], ["jo", "Why?", "correct"]]


def exam(folder, question="Why?", reference="It is lihgt", students=True):
    rows = [["jo", question, reference, "Light"], ["al", question, reference, "Light"], ["jo", "How?", "So", "Thus"]]
    return save(
        folder / "a.csv", [row[not students :] for row in [["student", "question", "reference", "answer"], *rows]]
    )


def ids(run):
    return sorted(table(run, "answers")["answer_id"].to_pylist())


@pytest.mark.parametrize("students", [True, False])
def test_the_ids_stay_through_one_revision_after_another(cli, tmp_path, students):
    run = tmp_path / "run"
    cli("grade", exam(tmp_path, students=students), "--model", GRADER, "--out", run)
    before = ids(run)
    for question in ("Why?", "Why so?"):
        revised = exam(tmp_path, question, "It is light", students)
        assert cli("grade", revised, "--out", run, "--overwrite").status == 0
        assert ids(run) == before
        assert question in table(run, "answers")["question"].to_pylist()
    assert "Nothing to do" in cli("grade", revised, "--out", run).err
    cli("grade", exam(tmp_path, "Who?", "Nobody", students), "--out", run, "--overwrite")
    assert len(set(ids(run)) & set(before)) == 1


def test_corrections_hold_in_the_run_and_as_labels_elsewhere(cli, tmp_path):
    run = tmp_path / "run"
    cli("grade", exam(tmp_path), "--model", GRADER, "--out", run)
    cli("review", run, save(tmp_path / "sheet.csv", SHEET))
    revised = exam(tmp_path, reference="It is light")
    rows = cli("check", revised, "--corrections", run, "--rows").out.splitlines()
    assert [json.loads(row)["label"] for row in rows] == ["correct", None, None]
    assert "'s answer to question 'Why?'" in cli("grade", revised, "--out", run).err
    cli("grade", revised, "--out", run, "--overwrite")
    assert "People graded 1 answer" in cli("export", run, "--to", tmp_path / "g.csv").out


def test_a_refusal_says_how_many_marks_changed_answers_would_lose(cli, tmp_path):
    run, data = tmp_path / "run", tmp_path / "answers.csv"
    data.write_text("answer_id,question,answer\na,Why?,x^2y\nb,Why?,so\n")
    cli("grade", data, "--model", GRADER, "--out", run)
    (tmp_path / "marks.csv").write_text("answer_id,correction\na,correct\nb,correct\n")
    assert cli("review", run, tmp_path / "marks.csv").status == 0
    data.write_text("answer_id,question,answer\na,Why?,x^2 y\nb,Why?,so\n")
    assert (
        "with --overwrite, 1 grade that people gave would be kept but not used" in cli("grade", data, "--out", run).err
    )
