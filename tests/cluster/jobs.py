"""The jobs that the tests submit, and the comparison of their rows."""

import pyarrow.dataset as ds

from asag.runs.folder import RunFolder
from tests.cluster.network import STORAGE
from tests.rows import assert_same_rows

BUCKET, PREFIX, PORT = "school", "teams/grading", 5000
# Relative to the uploaded working folder.
COURSE = "asag/recipes/example-course/answers.csv"
EXPLAINER, ATTACK = "tests.cluster.pauses:occlusion", "tests.cluster.pauses:shuffle"
TRAINING = ["--set=train.seed=1", "--set=train.epochs=6", "--set=train.learning_rate=0.003", "--set=train.workers=2"]
WORK = [
    "--set=precision=float32",
    "--set=train.frozen_layers=0",
    "--set=explain.limit=60",
    "--set=attack.limit=null",
    "--set=attack.explained_answers=20",
    f"--set=explain.methods=[{EXPLAINER}]",
    "--set=explain.omissions=false",
    f"--set=attack.attacks=[repeat-1x,random-short,{ATTACK},typos]",
]
_KEYS = {"trials": "epoch", "grades": "answer_id", "attributions": "answer_id", "attacks": "item_id"}


def bucket_run(name):
    return RunFolder(f"s3://{BUCKET}/{PREFIX}/{name}?endpoint_override={STORAGE}:{PORT}&scheme=http&region=us-east-1")


def whole_flow(model, run):
    return ["demo", "--model", model, "--out", run.location, *TRAINING, *WORK]


def search(model, run):
    return [COURSE, "--recipe=demo", "--model", model, "--out", run.location, *TRAINING, *WORK]


def one_stage(model, run):
    return [COURSE, "--recipe=demo", "--model", model.location, "--out", run.location, *WORK]


def rows(run, name):
    """As any reader would open the table, so that half a file would show."""
    table = ds.dataset(run.path(name), filesystem=run.filesystem, partitioning="hive").to_table()
    return table.drop_columns("seconds") if name == "trials" else table


def assert_as_undisturbed(run, undisturbed, *tables):
    for name in tables:
        assert_same_rows(rows(run, name), rows(undisturbed, name), _KEYS[name])


def written_at(run, folder):
    return {name: run.filesystem.get_file_info(run.path(name)).mtime_ns for name in run.files(folder)}
