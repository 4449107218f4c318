"""`asag mark` through its server, and what the other commands make of its run."""

import csv
import signal
import urllib.error

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from asag.runs.folder import RunFolder
from tests.exam.conftest import GRADER
from tests.exam.exams import SAYINGS, label_of, made_up_exam

CREDITS = {saying: credit for sayings in SAYINGS.values() for saying, credit in sayings.items()}


def deserved(answer):
    return label_of(next(credit for saying, credit in CREDITS.items() if answer.lower().rstrip("!").endswith(saying)))


def mark_some(ask, most=1000, **fields):
    screen = ask("open")
    for _ in range(most):
        if not (card := screen["card"]):
            break
        screen = ask("mark", key=card["key"], seen=card["seen"], mark=deserved(card["answer"]), **fields)
    return screen


@pytest.fixture
def mark(cli, tmp_path, monkeypatch, without_ray):
    """`asag mark` in this process. `work` is given the page's actions, and the command ends when it returns."""

    def run(rows, *options, work=lambda ask: ask("open"), name="run"):
        def serve(actions, *_):
            done.append(work(lambda action, **fields: actions(action, {"marker": "Ann", **fields})))

        done, file = [], tmp_path / f"{name}.csv"
        monkeypatch.setattr("asag.exam.page.server.serve", serve)
        pyarrow.csv.write_csv(pa.Table.from_pylist(rows), file)
        result = cli("mark", file, "--out", tmp_path / name, "--model", GRADER, *options)
        return result.out + result.err, next(iter(done), None)

    return run


def exported(cli, run, suffix="", *options):
    result = cli("export", run, "--to", run.with_name("grades.csv"), "--overwrite", *options)
    assert result.status == 0, result.err
    with run.with_name(f"grades{suffix}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file)), result.out


def test_marks_and_the_proof_survive_a_kill_and_every_output_gives_the_same_figures(start_exam, serve, cli, tmp_path):
    run, served = tmp_path / "run", start_exam()
    assert "untrained" not in served.printed
    while not RunFolder(run).files("audit"):
        before = mark_some(served.ask, 5, comment="=See the lecture")
    served.stop(signal.SIGKILL)
    on_disk = {row["key"]: row["points"] for row in pq.read_table(run / "final_grades").to_pylist()}
    answers, _ = exported(cli, run)
    assert {row["key"]: float(row["points"]) for row in answers} == on_disk
    assert sum(bool(row["leans_on"]) for row in answers) > 100
    students, printed = exported(cli, run, "-students")
    assert "unproven" in students[0]["warning"]
    assert all(note in printed for note in before["notes"])

    served = serve(run)
    assert served.ask("open")["card"]["key"] == before["card"]["key"]
    notes = mark_some(served.ask)["notes"]
    assert "It is proven with 90% confidence that at most 5% are wrong." in notes
    answers, printed = exported(cli, run)
    assert ("This is release 1." in printed, served.ask("open")["released"]) == (True, True)
    assert served.stop() == 0
    cli("report", run)
    for text in (served.printed, printed, cli("evaluate", run).out, (run / "report.html").read_text()):
        assert all(note.replace("'", "&#39;") in text.replace("'", "&#39;") for note in notes)
    assert [row["grade"] for row in answers] == [deserved(row["answer"]) for row in answers]
    automatic = [row for row in answers if row["graded_by"] == "model"]
    assert len(automatic) > 100
    assert all(row["leans_on"] and row["rationale"] in row["answer"] and not row["marked_by"] for row in automatic)
    commented = [row for row in answers if row["feedback"].startswith("'=See the lecture")]
    assert {row["marked_by"] for row in commented} == {"Ann"}
    # These references are one phrase each, so any hint would paste the model answer.
    assert {row["feedback"] for row in answers} == {"", "'=See the lecture"}


def test_a_released_grade_moves_only_after_a_regrade_was_seen_and_confirmed(mark, cli, tmp_path):
    run, rows = tmp_path / "run", made_up_exam(15)[0].to_pylist()
    mark(rows, "--max-error", "0.3", work=mark_some)
    before, _ = exported(cli, run)
    printed, screen = mark([row | {"max_score": 8.0} if row["question_id"] == "q1" else row for row in rows])
    assert "The points have changed for the question q1. Each mark keeps its share" in printed
    assert ("0 grades changed" in printed, screen["counts"]["second-look"]) == (True, 0)
    assert [row["points"] for row in exported(cli, run)[0]] == [row["points"] for row in before]
    preview = cli("regrade", run).out
    assert ("4 of 4 would be 8 of 8" in preview, "would change 15 released grades" in preview) == (True, True)
    assert cli("regrade", run, "--confirm", "another").status == 2
    assert cli("regrade", run, "--confirm", preview.split()[-1], "--marker", "Bo").status == 0
    changes, _ = exported(cli, run, "-changes")
    assert [
        (it["cause"], it["changed_by"], float(it["new_points"]) - 2 * float(it["old_points"])) for it in changes
    ] == [("regrade", "Bo", 0)] * 15


def test_points_in_a_sheet_are_out_of_the_maximum_that_it_shows(mark, cli, tmp_path):
    run, rows = tmp_path / "run", made_up_exam(15)[0].to_pylist()
    mark(rows, "--max-error", "0.3", work=mark_some)
    row = next(it for it in exported(cli, run)[0] if float(it["max_points"]) == 4 and it["grade"] == "incorrect")
    mark([it | {"max_score": 8.0} for it in rows])
    assert cli("review", run, saved_row(row | {"correction": "3"}, tmp_path)).status == 0
    (now,) = (it for it in exported(cli, run)[0] if it["key"] == row["key"])
    assert (float(now["points"]), float(now["max_points"])) == (6, 8)


def test_a_regrade_under_a_new_key_is_a_draft_and_no_older_sheet_undoes_it(mark, cli, tmp_path):
    run, rows = tmp_path / "run", made_up_exam(30)[0].to_pylist()
    mark(rows, "--max-error", "0.3", work=mark_some)
    before = {row["key"]: row for row in exported(cli, run)[0]}
    key = next(name for name in ("reference", "references") if name in rows[0])
    mark([row | {key: "It is just the other way round."} for row in rows])
    assert cli("regrade", run, "--confirm", cli("regrade", run).out.split()[-1]).status == 0
    refused = cli("export", run, "--to", tmp_path / "upload.csv", "--for", "moodle")
    assert (refused.status, "not finished" in refused.err) == (2, True)
    now = exported(cli, run)[0]
    moved = next(it for it in now if it["graded_by"] == "model" and it["points"] != before[it["key"]]["points"])
    assert cli("review", run, saved_row(before[moved["key"]] | {"correction": "accept"}, tmp_path)).status == 1
    assert {it["key"]: it["points"] for it in exported(cli, run)[0]} == {it["key"]: it["points"] for it in now}


def saved_row(row, folder):
    pyarrow.csv.write_csv(pa.Table.from_pylist([row]), folder / "sheet.csv")
    return folder / "sheet.csv"


def test_other_hosts_origins_and_tokens_are_refused(start_exam):
    served = start_exam(made_up_exam(5)[0])
    assert "little to gain" in served.printed
    assert served.ask("open", headers={"Host": "localhost:9000", "Origin": "http://localhost:9000"})["card"]
    for headers in ({"Host": "example.org"}, {"Origin": "http://example.org"}, {"Origin": "null"}):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            served.ask("open", headers=headers)
    served.address = served.address.removesuffix("/") + "x/"
    with pytest.raises(urllib.error.HTTPError, match="403"):
        served.ask("open")


@pytest.mark.parametrize("ids", [[], ["answer_id", "question_id"]], ids=["given-ids", "derived-ids"])
def test_a_revised_reference_redoes_its_question_alone_and_late_answers_join(mark, cli, tmp_path, ids):
    run, rows = RunFolder(tmp_path / "run"), made_up_exam(15)[0].drop_columns(ids).to_pylist()
    marked = mark(rows, work=lambda ask: mark_some(ask, 8))[1]["notes"][0].split()[3]
    read = run.dataset("states").count_rows()
    revised = [row | {"reference": "The circuit is open."} if "lamp" in row["question"] else row for row in rows]
    late = rows[1] | {"student_id": "late", "answer_id": "late"}
    printed, screen = mark([*revised, late], work=lambda ask: ask("look-up", which="second-look"))
    assert run.dataset("states").count_rows() == read + len({row["answer"] for row in rows[::2]})
    again = screen["answers"]
    assert f"The page offers {len(again)} marked answers for a second look" in printed
    assert f"Marked before the question changed: {len(again)} answers" in " ".join(screen["notes"])
    assert 0 < screen["counts"]["second-look"] == len(again) < int(marked)
    assert all(entry["answer"].endswith(tuple(SAYINGS["q1"])) for entry in again)
    answers, printed = exported(cli, tmp_path / "run")
    assert (len(answers), "not used" in printed) == (31, False)
    assert sum(row["marked_by"] == "Ann" for row in answers if row["student_id"] != "late") == int(marked)


def test_other_answers_are_not_taken_for_a_revision_and_leave_the_grades_unproven(mark, cli, tmp_path):
    mark(made_up_exam(3)[0].to_pylist(), work=mark_some)
    assert "was made differently" in mark(made_up_exam(3, seed=1)[0].to_pylist())[0]
    assert cli("grade", tmp_path / "run.csv", "--out", tmp_path / "run", "--overwrite").status == 0
    assert set(pq.read_table(tmp_path / "run/final_grades")["graded_by"].to_pylist()) == {"model"}
    assert "The grades are unproven" in exported(cli, tmp_path / "run")[1]


def test_next_term_starts_from_this_terms_marks(mark, cli, tmp_path):
    mark(made_up_exam()[0].to_pylist(), work=lambda ask: mark_some(ask, 30))
    mark(made_up_exam(40, seed=1)[0].to_pylist(), "--earlier", tmp_path / "run", name="next")
    answers, _ = exported(cli, tmp_path / "next")
    assert [(it["grade"], it["graded_by"]) for it in answers] == [(deserved(it["answer"]), "model") for it in answers]


@pytest.mark.parametrize(
    ("options", "hint"),
    [([], "add --out"), (["--max-error", "5"], "0.05 for 5%"), (["--no-proof", "--confidence", "0.9"], "one of them")],
)
def test_a_wrong_command_says_what_to_change(cli, tmp_path, options, hint):
    refused = cli("mark", tmp_path / "answers.csv", *options)
    assert (refused.status, hint in refused.err) == (2, True)
