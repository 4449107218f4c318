"""Own labels, calibration and a bound, from a file to the report, through the commands."""

import csv
import itertools

from tests.rows import table

LEVELS = {"air": "Poor", "water": "Fair", "sun": "Good"}


def write_answers(path, starts):
    ends = [f"{one} {other}" for one, other in itertools.permutations(["is", "so", "hot", "cold", "ice", "not"], 2)]
    rows = [
        [f"{start} {thing} {end}", "the sun", LEVELS[thing]] for thing in LEVELS for start in starts for end in ends
    ]
    with path.open("w") as file:
        csv.writer(file).writerows([["answer", "reference", "label"], *rows])
    return path


def test_a_grader_of_own_labels_keeps_to_its_bound(cli, tiny_model, tmp_path):
    old, new = (
        write_answers(tmp_path / "old.csv", ["the", "it is", "we see"]),
        write_answers(tmp_path / "new.csv", ["a"]),
    )
    trained, run = tmp_path / "trained", tmp_path / "run"
    settings = {"data.labels": "[poor,fair,good]", "train.seed": 1, "train.epochs": 6, "train.learning_rate": 0.01}
    # Among drills, this tiny random model learns nothing in so few steps.
    settings |= {"train.robust": False, "train.calibration_share": 0.2, "precision": "float32"}
    result = cli(
        "train", old, "--model", tiny_model(), "--out", trained, *(f"--set={k}={v}" for k, v in settings.items())
    )
    assert result.status == 0, result.err
    assert table(trained, "roles")["role"].to_pylist().count("calibration") == 49

    work = ["--set=explain.limit=5", "--set=attack.attacks=[deny,repeat-1x]", "--set=review.max_error=0.1"]
    result = cli("run", "fast", "--data", new, "--model", trained, "--out", run, "--set=nearest_references=0", *work)

    assert result.status == 0, result.err
    assert all(title in result.out for title in ("Agreement with people", "Graded without a person", "still accepted"))
    grades = table(run, "grades").to_pylist()
    assert {row["predicted"] for row in grades} == {"poor", "fair", "good"}
    assert all(row["calibrated"] for row in grades)
    (review,) = [row for row in table(run, "metrics/review.parquet").to_pylist() if row["requested"]]
    assert review["graded"] == sum(not row["needs_review"] for row in grades) > 0
    assert review["error"] <= 0.1
    assert "<option>fair</option>" in (run / "report.html").read_text()

    for arguments, cause in [
        (["grade", new, "--out", run, "--set=review.max_error=0.2"], "review.max_error was 0.1"),
        (["grade", new, "--out", run, "--set=data.labels=[fair,poor,good]"], "trained to give: poor, fair, good"),
        (["harden", old, "--model", trained, "--out", tmp_path / "hard"], "correct and incorrect"),
    ]:
        refusal = cli(*arguments)
        assert (refusal.status, cause in refusal.err) == (2, True), refusal.err
