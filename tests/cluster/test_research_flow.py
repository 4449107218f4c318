"""Cross-validation, tracking and language models, on a private Ray."""

import json
import time

import pytest
from sklearn.metrics import f1_score
from tensorboardX.proto.event_pb2 import Event

from tests.endpoints import likes_the_sun
from tests.rows import assert_same_rows, table
from tests.tiny_models import COURSE

# Each question has its own word for right, which a grader can know only if it was trained on that question.
WORDS = {"1": ("sun", "air"), "2": ("air", "sun")}
ENDS = [f"{one} {other}" for one in ("is", "so", "hot", "cold", "ice") for other in ("is", "so", "hot", "cold", "not")]


def scalars_in(file):
    """An event file is a row of records: a length of 8 bytes, a checksum of 4, the event, and another checksum."""
    content, found = file.read_bytes(), {}
    while content:
        size = int.from_bytes(content[:8], "little")
        found |= {it.tag: it.simple_value for it in Event.FromString(content[12 : 12 + size]).summary.value}
        content = content[16 + size :]
    return found


def test_cross_validation_grades_each_question_by_a_model_that_never_saw_it(cli, tiny_model, tmp_path, monkeypatch):
    lines = [
        f"{question},why {question},the water,{word} {end},{label}"
        for question, words in WORDS.items()
        for word, label in zip(words, ("correct", "incorrect"), strict=True)
        for end in ENDS
    ]
    data, run = tmp_path / "answers.csv", tmp_path / "run"
    data.write_text("\n".join(["question_id,question,reference,answer,label", *lines]))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    settings = {
        "folds": 2,
        "seed": 1,
        "epochs": [8],
        "learning_rate": 0.01,
        "batch_size": 4,
        "track": ["tensorboard", "mlflow"],
    }
    options = [f"--set=train.{name}={value}" for name, value in settings.items()]
    result = cli("train", data, "--model", tiny_model(), "--out", run, "--set=precision=float32", *options)

    assert result.status == 0, result.err
    answers = {row["answer_id"]: row for row in table(run, "answers").to_pylist()}
    grades = table(run, "out_of_fold").to_pylist()
    assert sorted(row["answer_id"] for row in grades) == sorted(answers)
    assert len({(row["fold"], answers[row["answer_id"]]["question_id"], row["seen_question"]) for row in grades}) == 2
    f1 = f1_score(
        [answers[it["answer_id"]]["label"] for it in grades], [it["predicted"] for it in grades], average="macro"
    )
    stored = table(run, "metrics/cross_validation.parquet").to_pylist()
    assert [it["f1"] for it in stored if (it["split"], it["label"]) == ("out-of-fold", "macro")] == [pytest.approx(f1)]
    assert f1 < 0.1
    assert "out-of-fold" in result.out

    (last,) = table(run, "trials").slice(7).to_pylist()
    (events,) = (run / "tensorboard" / last["trial"]).iterdir()
    assert scalars_in(events)["ray/tune/dev_loss"] == pytest.approx(last["dev_loss"])
    from mlflow import MlflowClient

    client = MlflowClient()
    tracked = client.search_runs([client.get_experiment_by_name("run").experiment_id])
    by_fold = {it.data.params.get("values/fold"): it.data.metrics["dev_loss"] for it in tracked}
    assert (set(by_fold), by_fold[None]) == ({None, "1", "2"}, pytest.approx(last["dev_loss"]))


def test_ray_gives_a_prompted_model_and_an_endpoint_the_same_rows_within_its_limit(
    cli, language_model, endpoint, tmp_path
):
    (tmp_path / "prompt.txt").write_text("{{ question }}\n{{ answer }}")
    endpoint.reply = lambda body: time.sleep(0.01) or likes_the_sun(body)
    options = ["--data", COURSE, f"--model={language_model()}", f"--model={endpoint.url}", "--set=precision=float32"]
    settings = {"data.limit": 4, "explain.limit": 3, "attack.limit": 8, "endpoint.concurrency": 1}
    settings |= {
        "prompt.template": tmp_path / "prompt.txt",
        "attack.attacks": "[injections]",
        "attack.explained_answers": 2,
    }
    options += [f"--set={name}={value}" for name, value in settings.items()]
    for executor in ("ray", "in-process"):
        endpoint.requests.clear()
        result = cli("run", "compare", *options, "--out", tmp_path / executor, f"--set=cluster.executor={executor}")
        assert result.status == 0, result.err
        assert len(set(map(json.dumps, endpoint.requests))) == len(endpoint.requests)

    assert endpoint.most_at_once == 1
    for run in (tmp_path / "ray").iterdir():
        for name, key in (("grades", "answer_id"), ("attacks", "item_id")):
            assert_same_rows(table(run, name), table(tmp_path / "in-process" / run.name, name), key)
