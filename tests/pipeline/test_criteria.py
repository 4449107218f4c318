"""Criteria in the batch stages."""

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import asag
from tests.exam.exams import IDEAS, by_wording, earned, rubric_exam

GAP = next(iter(IDEAS))


def test_each_stage_works_on_criteria(cli, without_ray, tmp_path):
    (answers, truth), run = rubric_exam(12), tmp_path / "run"
    rows = answers.to_pylist()
    rows.append(rows[0] | {"answer_id": "plain", "question_id": "q2", "criteria": None})
    pyarrow.csv.write_csv(pyarrow.Table.from_pylist(rows), tmp_path / "a.csv")
    common = [tmp_path / "a.csv", "--model", "tests.exam.exams:by_wording", "--out", run]
    assert cli("grade", *common).status == 0
    found = pq.read_table(run / "criterion_grades").to_pylist()
    assert {(it["answer_id"], it["criterion"]): it["met"] for it in found} == {
        (name, text): met[text] for name, met in truth.items() for text in IDEAS
    }
    assert all(bool(it["evidence"]) == it["met"] for it in found)
    points = {it["answer_id"]: it["points"] for it in pq.read_table(run / "final_grades").to_pylist()}
    assert points == {"plain": 0} | {name: earned(met) for name, met in truth.items()}

    assert cli("explain", *common, "--method", "occlusion", f"--set=explain.criterion={GAP}").status == 0
    explained = pq.read_table(run / "attributions").to_pylist()
    assert {it["answer_id"]: it["predicted"] == "correct" for it in explained} == {a: b[GAP] for a, b in truth.items()}
    assert {it["variant"] for it in explained} == {f"criterion={GAP}"}
    assert cli("attack", *common, "--attack", "shuffle", f"--set=attack.criterion={GAP}").status == 0
    attacked = pq.read_table(run / "attacks").to_pylist()
    assert {it["answer_id"]: it["original_predicted"] == "correct" for it in attacked} == {
        a: b[GAP] for a, b in truth.items()
    }
    assert cli("report", run).status == 0
    assert "No question has the criterion" in cli("attack", *common, "--set=attack.criterion=Gap").err


def test_a_real_model_explains_one_criterion_and_gives_no_bound_for_a_sum(tiny_model):
    grader, (answers, _) = asag.load_grader(tiny_model()), rubric_exam(3)
    alone = answers.drop_columns(["criteria", "reference"]).append_column("reference", [[GAP] * 3])
    assert asag.explain(grader, answers, criterion=GAP)["words"] == asag.explain(grader, alone)["words"]
    assert all("no-bound" in it for it in asag.grade(grader, answers, max_error=0.5)["review_reasons"].to_pylist())
    with pytest.raises(asag.InputError, match="no rubric"):
        asag.explain(asag.load_grader(by_wording), alone, "occlusion", criterion=GAP)
