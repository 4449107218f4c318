"""A job that meets a broken grader or a damaged file says why, exits with an error, and loses nothing."""

import pytest

from tests.pipeline import own_graders
from tests.rows import assert_same_rows, table
from tests.tiny_models import COURSE

pytestmark = pytest.mark.usefixtures("without_ray")

GRADERS = "tests.pipeline.own_graders"


@pytest.mark.parametrize("stage", ["grade", "explain", "attack"])
def test_when_every_answer_fails_the_job_stops_early_with_the_cause(cli, tmp_path, course, stage):
    own_graders.asked.clear()
    result = cli(stage, COURSE, "--model", f"{GRADERS}:broken", "--out", tmp_path, "--set=cluster.executor=in-process")
    assert (result.status, result.out) == (1, "")
    assert "the model's server is down" in result.err.splitlines()[-1]
    assert len(own_graders.asked) < len(course) / 4


@pytest.mark.parametrize("allowance", [[], ["--allow-errors"]])
def test_a_few_answers_that_all_fail_are_a_failure_even_where_errors_are_allowed(cli, tmp_path, allowance):
    broken = ["--model", f"{GRADERS}:broken", "--out", tmp_path, "--set=data.limit=3"]
    result = cli("grade", COURSE, *broken, *allowance)
    assert (result.status, result.out, "server is down" in result.err) == (1, "", True)


def save_answers(file, questions, each):
    rows = [f"q{it}-{number},q{it},the sun,answer {number}" for it in questions for number in range(each)]
    file.write_text("\n".join(["id,question_id,reference,answer", *rows]))
    return file


def test_a_question_on_which_every_answer_fails_does_not_stop_a_job_that_works(cli, tmp_path):
    data, run = save_answers(tmp_path / "answers.csv", [1, 2, 3, 4], 512), tmp_path / "run"
    result = cli("grade", data, "--model", f"{GRADERS}:broken_on_the_third", "--out", run)

    assert (result.status, "512 failed" in result.err, "no such question" in result.err) == (1, True, True)
    assert (len(table(run, "grades")), len(table(run, "errors"))) == (3 * 512, 512)


def test_a_resumed_job_stops_early_too(cli, tmp_path, monkeypatch):
    command = ["--model", f"{GRADERS}:down_on_request", "--out", tmp_path / "run"]
    assert cli("grade", save_answers(tmp_path / "answers.csv", [1], 20), *command).status == 0
    monkeypatch.setenv("SERVER_IS_DOWN", "1")
    own_graders.asked.clear()

    result = cli("grade", save_answers(tmp_path / "answers.csv", [1], 600), *command)

    assert (result.status, "server is down" in result.err) == (1, True)
    assert len(own_graders.asked) < 60


def test_an_output_that_is_no_number_is_an_error_and_never_a_grade(cli, tmp_path, course):
    result = cli("grade", COURSE, "--model", f"{GRADERS}:undecided_on_water", "--out", tmp_path)

    wet = {row["answer_id"] for row in course.to_pylist() if "water" in row["answer"]}
    assert (result.status, "NaN" in result.err) == (1, True)
    assert set(table(tmp_path, "errors")["answer_id"].to_pylist()) == wet
    assert set(table(tmp_path, "grades")["answer_id"].to_pylist()) == set(course["answer_id"].to_pylist()) - wet


def flip_a_byte(content):
    return content[:100] + bytes([content[100] ^ 0xFF]) + content[101:]


@pytest.mark.parametrize("damage", [lambda content: content[:-50], lambda content: b"", flip_a_byte])
@pytest.mark.parametrize("name", ["grades", "answers"])
def test_a_damaged_file_is_named_and_made_again_on_request(cli, tmp_path, name, damage):
    command = ["grade", COURSE, "--model", f"{GRADERS}:overlap", "--out", tmp_path]
    cli(*command)
    before, (file,) = table(tmp_path, name), (tmp_path / name).iterdir()
    file.write_bytes(damage(file.read_bytes()))

    result = cli("query", tmp_path, f"from {name}")
    assert (result.status, file.name in result.err, "--repair" in result.err) == (2, True, True), result.err

    assert cli(*command, "--repair").status == 0
    assert_same_rows(table(tmp_path, name), before, "answer_id")


def test_repair_never_removes_what_people_gave(cli, tmp_path):
    command = ["grade", COURSE, "--model", f"{GRADERS}:overlap", "--out", tmp_path]
    cli(*command)
    (tmp_path / "corrections").mkdir()
    (tmp_path / "corrections/part-00000.parquet").write_bytes(b"half a file")
    cli(*command, "--repair")
    assert (tmp_path / "corrections/part-00000.parquet").read_bytes() == b"half a file"


@pytest.mark.parametrize("other", [["grade"], ["attack", "--attack=repeat-1x"]])
def test_repair_leaves_a_damaged_result_that_it_would_not_make_again(cli, tmp_path, other):
    shared = [COURSE, "--model", f"{GRADERS}:overlap", "--out", tmp_path]
    cli("attack", *shared, "--attack=shuffle")
    (file,) = tmp_path.glob("attacks/*/*")
    file.write_bytes(b"half a file")

    cli(*other, *shared, "--repair")

    result = cli("evaluate", tmp_path)
    assert (result.status, file.name in result.err) == (2, True)
