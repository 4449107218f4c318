import csv
import ipaddress
import json
import re

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from sklearn.metrics import f1_score
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import asag
from asag.attacks import GROUPS
from asag.tables import SCHEMAS
from tests.rows import assert_same_rows, table
from tests.tiny_models import COURSE


def test_every_table_opens_with_its_schema(demo):
    of_marking = {"ledger", "learned", "marking", "audit", "earlier_marks", "exported", "states"}
    for name in (
        set(SCHEMAS)
        - of_marking
        - {"blind_items", "blind_grades", "errors", "rounds", "out_of_fold", "students", "corrections"}
    ):
        assert table(demo.run, name).schema == SCHEMAS[name], name
    assert set(table(demo.run, "attacks")["attack"].to_pylist()) == set(GROUPS["standard"])


def test_it_shows_progress_and_figures_and_none_of_rays_logs(demo):
    assert "seed 2, epoch 2: dev macro-F1" in demo.result.stderr
    assert not re.search(r"raylet|pid=|INFO|WARNING|Warning|\.cc:", demo.result.stderr + demo.result.stdout)
    assert "Macro-F1" in demo.result.stdout
    assert demo.result.stdout.splitlines()[-1] == f"Report: {demo.run}/report.html"


def test_ray_connects_to_loopback_only(demo):
    if not demo.trace.exists():
        pytest.skip("strace is not installed, or may not trace here")
    peers = re.findall(r'sin6?_port=htons\((\d+)\).*?"([0-9a-f.:]+)"', demo.trace.read_text())
    assert len(peers) > 20
    for port, host in set(peers):
        address = ipaddress.ip_address(host)
        assert (getattr(address, "ipv4_mapped", None) or address).is_loopback, host
        assert port != "53", "a local DNS resolver would pass the question on"


def test_ray_leaves_nothing_in_the_home_folder(demo):
    assert not [path for path in demo.home.iterdir() if "ray" in path.name]


def test_one_run_for_each_seed_reports_every_epoch_and_the_dev_set_chooses(demo):
    trials = table(demo.run, "trials").to_pylist()
    runs = [row for row in trials if row["trial"] != "average"]
    (average,) = [row for row in trials if row["trial"] == "average"]
    assert sorted((row["seed"], row["epoch"]) for row in runs) == [(1, 1), (1, 2), (2, 1), (2, 2)]
    assert len({row["trial"] for row in runs}) == 2
    best = max(runs, key=lambda row: (row["dev_macro_f1"] - row["dev_fooled"] / 4, -row["dev_loss"]))
    (chosen,) = [row for row in trials if row["chosen"]]
    assert chosen == min(best, average, key=lambda row: row["dev_loss"])

    dev = set(table(demo.run, "roles").filter(pc.field("role") == "dev")["answer_id"].to_pylist())
    rows = [row for row in table(demo.run, "answers").to_pylist() if row["answer_id"] in dev]
    assert {row["split"] for row in rows} == {"train"}
    model = AutoModelForSequenceClassification.from_pretrained(demo.run / "model")
    texts = [row["answer"] for row in rows], [row["references"][0] for row in rows]
    inputs = AutoTokenizer.from_pretrained(demo.run / "model")(*texts, padding=True, return_tensors="pt")
    accepted = model(**inputs).logits.softmax(1)[:, 1].detach()
    correct = [row["label"] == "correct" for row in rows]
    assert f1_score(correct, accepted > 0.5, average="macro") == pytest.approx(chosen["dev_macro_f1"])
    loss = -sum((p if right else 1 - p).log() for p, right in zip(accepted, correct, strict=True)) / len(rows)
    assert loss.item() == pytest.approx(chosen["dev_loss"], abs=1e-3)


def test_the_jobs_tables_are_those_of_the_python_functions(demo, course):
    grader = asag.load_grader(demo.run, precision="float32", batch_tokens=300)
    tests = course.filter(pc.field("split") != "train")
    assert_same_rows(table(demo.run, "grades"), asag.grade(grader, course), "answer_id")
    assert_same_rows(table(demo.run, "attacks"), asag.attack(grader, tests, peers=course, random_items=20), "item_id")
    for method in ("ig", "shap"):
        written = table(demo.run, "attributions").filter(pc.field("method") == method)
        sample = tests.filter(pc.field("answer_id").isin(written["answer_id"]))
        assert len(sample) == 20
        assert_same_rows(written, asag.explain(grader, sample, method), "answer_id")
    assert_same_rows(table(demo.run, "omissions"), asag.find_omissions(grader, sample), "answer_id")


def test_the_same_command_again_does_nothing(demo, finished_run, cli, without_ray):
    result = cli(*demo.arguments, "--out", finished_run)
    assert (result.status, "Nothing to do" in result.err) == (0, True)


def test_a_late_answer_a_new_attack_and_a_lost_shard_are_all_that_is_computed(
    demo, finished_run, cli, tmp_path, course, without_ray
):
    late = course.slice(len(course) - 1).to_pylist()[0] | {"answer_id": "late", "answer": "It is the sun, I think."}
    data = tmp_path / "answers.jsonl"
    data.write_text("".join(json.dumps(row) + "\n" for row in [late, *course.to_pylist()]))
    next((finished_run / "attacks/attack=shuffle").iterdir()).unlink()
    kept = {path: path.stat().st_mtime_ns for path in finished_run.glob("a*/**/*.parquet")}

    work = ["--attack=shuffle", "--attack=no-nouns", "--set=attack.seeds=[0,5]", "--set=cluster.executor=auto"]
    result = cli("attack", data, "--out", finished_run, *work)

    assert result.status == 0, result.err
    assert all(path.stat().st_mtime_ns == time for path, time in kept.items())
    answers, grader = asag.read_answers(data), asag.load_grader(demo.run, precision="float32")
    tests = answers.filter(pc.field("split") != "train")
    expected = asag.attack(grader, tests, ["shuffle", "no-nouns"], peers=answers, seeds=[0, 5])
    written = table(finished_run, "attacks").filter(pc.field("attack").isin(pa.array(["shuffle", "no-nouns"])))
    assert_same_rows(written, expected, "item_id")


def test_a_trained_run_as_the_model_skips_training(demo, cli, tmp_path, without_ray):
    nothing_else = ["--set=explain.methods=[]", "--set=explain.omissions=false", "--set=attack.attacks=[]"]
    result = cli(
        "run",
        "semeval",
        "--data",
        COURSE,
        "--set=data.corpus=null",
        "--set=max_tokens=null",
        "--model",
        demo.run,
        "--out",
        tmp_path,
        "--set=precision=float32",
        *nothing_else,
    )
    assert result.status == 0, result.err
    assert not (tmp_path / "trials").exists()
    assert table(tmp_path, "roles") == table(demo.run, "roles")
    assert_same_rows(table(tmp_path, "grades"), table(demo.run, "grades"), "answer_id")


def test_query_reads_tables_and_metrics_by_name(demo, cli, course):
    sql = "select count(*) as n, '=1+1' as text from grades join answers using (answer_id)"
    assert json.loads(cli("query", demo.run, sql, "--format=jsonl").out) == {"n": len(course), "text": "=1+1"}
    assert cli("query", demo.run, sql, "--format=csv").out == f"n,text\n{len(course)},'=1+1\n"
    assert "macro" in cli("query", demo.run, "select distinct label from metrics_classification").out
    nested = cli("query", demo.run, "select map {'correct': 1} as m, ['é'] as l", "--format=csv")
    assert nested.out.splitlines()[1] == '"{""correct"": 1}","[""é""]"'
    missing = cli("query", demo.run, "select * from nowhere")
    assert (missing.status, "grades" in missing.err.partition("The tables are:")[2]) == (2, True)


def test_evaluate_and_report_run_alone(finished_run, cli):
    (finished_run / "report.html").unlink()
    assert "unseen-questions" in cli("evaluate", finished_run).out
    assert cli("report", finished_run).status == 0
    assert "A language model wrote" in (finished_run / "report.html").read_text()


def test_a_blind_sheet_names_no_attack_and_its_grades_come_back(finished_run, cli, tmp_path):
    sheet = tmp_path / "sheet.csv"
    assert cli("export-blind", finished_run, "--to", sheet, "--size", 10).status == 0
    assert cli("export-blind", finished_run, "--to", sheet).status == 2
    header, *rows = csv.reader(sheet.open(encoding="utf-8-sig", newline=""))
    assert (header, len(rows)) == (["id", "question", "reference", "answer", "label"], 15)

    with sheet.open("w", encoding="utf-16", newline="") as saved:
        csv.writer(saved, delimiter=";").writerows([header, rows[0], *([*row[:-1], "Incorrect"] for row in rows[1:])])
    result = cli("import-blind", finished_run, sheet)

    assert "Read 14 grades. 1 rows have none yet." in result.out
    figures = map(
        json.loads, cli("query", finished_run, "from metrics_blind_grades", "--format=jsonl").out.splitlines()
    )
    assert {row["accepted_by_people"] for row in figures} == {0}
