"""Bad input gets one message and exit status 2, before Ray starts, and changes nothing."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import asag
from asag.runs.folder import RunFolder
from asag.runs.lock import locked
from tests.tiny_models import COURSE

pytestmark = pytest.mark.usefixtures("without_ray")


def assert_refused(result, cause):
    assert result.status == 2
    assert cause in result.err
    assert len(result.err.splitlines()) == 1


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("csv", "cause"),
    [
        ("reference,label\nr,correct\n", "answer"),
        ("reference,answer,label\nr,a,splendid\n", "splendid"),
        ("answer_id,reference,answer\nx7,r,a\nx7,r,b\n", "x7"),
        ("reference,answer,label\nr,a,correct\nr,b,correct\n", "of each label"),
        ("reference,answer,lable\nr,a,correct\n", "--column label=HEADER"),
    ],
)
def test_a_bad_table(cli, tiny_model, tmp_path, csv, cause):
    (tmp_path / "data.csv").write_text(csv)
    assert_refused(cli("train", tmp_path / "data.csv", "--model", tiny_model(), "--out", tmp_path / "run"), cause)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--model=no-such/model", "no-such/model"),
        ("--model=./no/such/folder", "./no/such/folder"),
        ("--set=train.epoch=2", "Did you mean 'train.epochs'"),
        ("--set=train.epochs=many", "train.epochs"),
        ("--set=train.learning_rate=[0.1,-1]", "learning_rate"),
        ("--set=train.seed=[]", "empty list"),
        ("--set=train.epochs=0", "epochs"),
        ("--set=train.frozen_layers=[1,3]", "has 2 layers"),
        ("--set=review.max_error=5%", "such as 0.05"),
        ("--set=review.max_error=5", "such as 0.05"),
        ("--set=precision=int8", "precision"),
        ("--set=max_tokens=9000", "at most 128"),
        ("--set=attack.attacks=[shufle]", "Did you mean 'shuffle'"),
        ("--set=explain.methods=[lime]", "lime"),
        ("--set=explain.splits=[exam]", "exam"),
        ("--set=epochs", "key=value"),
    ],
)
def test_a_bad_argument(cli, tiny_model, tmp_path, argument, cause):
    demo = ["demo", "--model", tiny_model(), "--set=train.frozen_layers=0"]
    assert_refused(cli(*demo, "--out", tmp_path / "run", argument), cause)
    assert not (tmp_path / "run").exists()


def test_a_model_without_its_tokenizer(cli, tiny_model, tmp_path):
    model = shutil.copytree(tiny_model(), tmp_path / "model", ignore=shutil.ignore_patterns("tokenizer*"))
    assert_refused(cli("grade", COURSE, "--model", model, "--out", tmp_path / "run"), "tokenizer")


def test_a_folder_that_is_not_a_run_is_not_written_over(cli, tiny_model, tmp_path):
    (tmp_path / "grades").mkdir()
    assert_refused(cli("grade", COURSE, "--model", tiny_model(), "--out", tmp_path, "--overwrite"), "its grades")
    assert_refused(cli("report", tmp_path), "not a run folder")


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--set=train.epochs=5", "train.epochs was 2 and is now 5"),
        ("--set=explain.sentences=2", "explain.sentences was 1 and is now 2"),
        ("--set=precision=bfloat16", "precision was 'float32'"),
        ("--set=data.limit=40", "the input lacks"),
    ],
)
def test_changed_settings_do_not_mix_with_a_finished_run(cli, demo, finished_run, argument, cause):
    before = contents(finished_run)
    assert_refused(cli(*demo.arguments, "--out", finished_run, argument), cause)
    assert contents(finished_run) == before


def test_a_changed_answer_is_named(cli, finished_run, course, tmp_path):
    rows = course.to_pylist()
    rows[5]["answer"] += " Also magic."
    (tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert_refused(cli("grade", tmp_path / "data.jsonl", "--out", finished_run), rows[5]["answer_id"])


def test_another_model_never_replaces_a_trained_one(cli, finished_run, tiny_model):
    assert_refused(cli("grade", COURSE, "--model", tiny_model("bert"), "--out", finished_run, "--overwrite"), "trained")


def test_overwrite_discards_nothing_until_the_request_and_the_cluster_are_checked(cli, finished_run):
    before = contents(finished_run)
    assert_refused(cli("explain", COURSE, "--out", finished_run, "--overwrite", "--set=explain.splits=[tset]"), "tset")
    with pytest.raises(AssertionError, match="Ray was started"):
        cli("train", COURSE, "--out", finished_run, "--overwrite")
    assert contents(finished_run) == before


def test_damaged_weights(cli, tiny_model, tmp_path):
    weights = shutil.copytree(tiny_model(), tmp_path / "model") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    assert_refused(cli("grade", COURSE, "--model", weights.parent, "--out", tmp_path / "run"), "cannot be read")


def test_pickled_weights_load_only_on_request(cli, tiny_model, tmp_path, course):
    model = shutil.copytree(tiny_model(), tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(load_file(tiny_model() / "model.safetensors"), model / "pytorch_model.bin")
    assert_refused(cli("grade", COURSE, "--model", model, "--out", tmp_path / "run"), "allow_pickle")
    with pytest.raises(asag.InputError, match="allow_pickle"):
        asag.load_grader(model)
    graders = asag.load_grader(model, allow_pickle=True), asag.load_grader(tiny_model())
    assert asag.grade(graders[0], course[:5]) == asag.grade(graders[1], course[:5])


def test_a_models_own_code_runs_only_on_request(cli, tiny_model, tmp_path):
    model = shutil.copytree(tiny_model(), tmp_path / "model")
    (model / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (model / "config.json").write_text(json.dumps(json.loads((model / "config.json").read_text()) | own))
    assert_refused(cli("grade", COURSE, "--model", model, "--out", tmp_path / "run"), "trust_remote_code")
    assert not (tmp_path / "ran").exists()


def test_another_copy_of_asag_in_the_current_folder(cli, tiny_model, tmp_path, monkeypatch):
    (tmp_path / "asag").mkdir()
    (tmp_path / "asag/__init__.py").touch()
    monkeypatch.chdir(tmp_path)
    assert_refused(cli("grade", COURSE, "--model", tiny_model(), "--out", "run"), "another copy")


def test_a_second_job_on_one_run(cli, finished_run):
    with locked(RunFolder(finished_run)):
        assert_refused(cli("grade", COURSE, "--out", finished_run), "Another job")


def test_a_newer_format(cli, finished_run):
    manifest = finished_run / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    assert_refused(cli("evaluate", finished_run), "format version 99")


def test_help_imports_neither_torch_nor_ray():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "asag", "--help"], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "ray"}
