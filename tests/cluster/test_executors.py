"""The Ray that asag starts itself, beside the in-process executor and in a pipeline of the user's own."""

import os
import re
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import asag
from tests.cluster.ray_cluster import ROOT
from tests.rows import assert_same_rows, table
from tests.tiny_models import COURSE

ON_RAY = "--set=cluster.executor=ray"
KEYS = {"grades": "answer_id", "attributions": "answer_id", "omissions": "answer_id", "attacks": "item_id"}


pytestmark = pytest.mark.usefixtures("ray")


def test_both_executors_write_the_same_rows(cli, tiny_model, tmp_path):
    work = ["explain.limit=8", "explain.methods=[shap]", "attack.limit=30", "attack.random_items=10"]
    work += ["precision=float32", "train.enabled=false"]
    for executor in ("ray", "in-process"):
        settings = [f"--set={setting}" for setting in [*work, f"cluster.executor={executor}"]]
        result = cli("demo", "--model", tiny_model(), "--out", tmp_path / executor, *settings)
        assert (result.status, "Ray cluster" in result.err) == (0, executor == "ray"), result.err
    for name, key in KEYS.items():
        on_ray, in_process = (table(tmp_path / executor, name) for executor in ("ray", "in-process"))
        assert_same_rows(on_ray.sort_by("method") if name == "attributions" else on_ray, in_process, key)


def note_process(work):
    (Path(os.environ["NOTES"]) / f"{work} {os.getpid()}").write_text(psutil.Process().cmdline()[0])


def noting_attack(answer, context):
    note_process("text")
    return f"{answer} indeed"


def noting_grader(rows):
    note_process("model")
    return [0.5] * len(rows)


def test_only_model_work_runs_in_the_pool(cli, tmp_path):
    notes = Path(os.environ["NOTES"])
    own = ["--model", f"{__name__}:noting_grader", "--attack", f"{__name__}:noting_attack"]
    assert cli("attack", COURSE, *own, "--out", tmp_path / "run", ON_RAY).status == 0
    in_pool = {work: {"ModelActor" in it.read_text() for it in notes.glob(f"{work} *")} for work in ("text", "model")}
    assert in_pool == {"text": {False}, "model": {True}}


def test_an_answer_that_kills_its_worker_fails_alone(cli, tiny_model, tmp_path):
    data, run = tmp_path / "answers.csv", tmp_path / "run"
    data.write_text("id,reference,answer\na,the sun,it is hot\nb,the sun,boom\nc,the sun,it is cold\n")
    deadly = "--attack=tests.pipeline.own_attacks:deadly"
    result = cli("attack", data, "--model", tiny_model(), "--out", run, deadly, ON_RAY, "--allow-errors")
    assert result.status == 0, result.err
    assert table(run, "attacks")["answer_id"].to_pylist() == ["a", "c"]
    (error,) = table(run, "errors").to_pylist()
    assert (error["answer_id"], "died" in error["reason"]) == ("b", True)


@pytest.mark.parametrize(
    ("own", "status", "cause"),
    [
        (["--attack=tests.pipeline.own_attacks:counting"], 2, "must return text or None, and returned int."),
        (["--model=tests.pipeline.own_graders:broken"], 1, "the model's server is down."),
    ],
)
def test_what_only_a_worker_finds_gets_one_message(cli, tiny_model, tmp_path, own, status, cause):
    model = [] if "--model" in own[0] else ["--model", tiny_model()]
    result = cli("attack", COURSE, *model, "--out", tmp_path, *own, ON_RAY)
    assert (result.status, cause in result.err.splitlines()[-1]) == (status, True), result.err


@pytest.mark.parametrize("batches", ["pyarrow", "numpy"])
def test_the_pipeline_in_the_docs_keeps_the_users_columns(tiny_model, course, tmp_path, batches):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/own-pipeline.md").read_text(), re.DOTALL)
    code = code.replace('batch_format="pyarrow"', f"batch_format={batches!r}")
    schools = pa.array([f"of {name}" for name in course["answer_id"].to_pylist()])
    pq.write_table(course.append_column("school", schools), tmp_path / "answers.parquet")
    for name, place in [("runs/demo", tiny_model()), *((it, tmp_path / it) for it in ("answers.parquet", "items"))]:
        code = code.replace(f'"{name}"', repr(str(place)))

    exec(code, {})

    items = pq.read_table(tmp_path / "items")
    expected = asag.attack(asag.load_grader(tiny_model()), course, ["shuffle", "repeat-1x"])
    texts = ["item_id", "text", "attack"]
    assert_same_rows(items.select(texts), expected.select(texts), "item_id")
    assert items["school"].to_pylist() == [f"of {name}" for name in items["answer_id"].to_pylist()]
