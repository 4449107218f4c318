"""`asag mark` through its server, and what the other commands make of its run."""

import csv
import signal
import urllib.error

import pyarrow as pa
import pytest

from asag.runs.folder import RunFolder
from tests.exam.exams import SAYINGS, label_of, made_up_exam

CREDITS = {saying: credit for sayings in SAYINGS.values() for saying, credit in sayings.items()}


def deserved(answer):
    return label_of(next(credit for saying, credit in CREDITS.items() if answer.lower().rstrip("!").endswith(saying)))


def mark_some(served, most=1000, **fields):
    screen = served.ask("open")
    for _ in range(most):
        if not (card := screen["card"]):
            break
        screen = served.ask("mark", key=card["key"], mark=deserved(card["answer"]), **fields)
    return screen


def exported(cli, run, suffix=""):
    result = cli("export", run, "--to", run.with_name("grades.csv"), "--overwrite")
    assert result.status == 0, result.err
    with run.with_name(f"grades{suffix}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file)), result.out


def test_marks_and_the_proof_survive_a_kill_and_every_output_gives_the_same_figures(start_exam, serve, cli, tmp_path):
    run, served = tmp_path / "run", start_exam()
    assert "untrained" not in served.printed
    while not RunFolder(run).files("audit"):
        before = mark_some(served, 5, comment="=See the lecture")
    served.stop(signal.SIGKILL)
    students, printed = exported(cli, run, "-students")
    assert "unproven" in students[0]["warning"]
    assert all(note in printed for note in before["notes"])

    served = serve(run)
    assert served.ask("open")["card"]["key"] == before["card"]["key"]
    notes = mark_some(served)["notes"]
    assert served.stop() == 0
    assert "It is proven with 90% confidence that at most 5% are wrong." in notes
    answers, printed = exported(cli, run)
    cli("report", run)
    for text in (served.printed, printed, cli("evaluate", run).out, (run / "report.html").read_text()):
        assert all(note.replace("'", "&#39;") in text.replace("'", "&#39;") for note in notes)
    assert [row["grade"] for row in answers] == [deserved(row["answer"]) for row in answers]
    automatic = [row for row in answers if row["graded_by"] == "model"]
    assert len(automatic) > 100
    assert all(row["leans_on"] and row["rationale"] in row["answer"] and not row["marked_by"] for row in automatic)
    commented = [row for row in answers if row["feedback"].startswith("'=See the lecture")]
    assert {row["marked_by"] for row in commented} == {"Ann"}
    assert all(("Compare with" in row["feedback"]) == (row["grade"] == "incorrect") for row in answers)


def test_an_export_lists_the_automatic_grades_that_further_marks_have_moved(start_exam, cli, tmp_path):
    served = start_exam()
    before = {row["key"]: row["points"] for row in exported(cli, tmp_path / "run")[0]}
    mark_some(served, 10)
    answers, printed = exported(cli, tmp_path / "run")
    moved = [row for row in answers if row["graded_by"] == "model" and row["points"] != before[row["key"]]]
    assert f"has moved {len(moved)} automatic grades" in printed
    assert f"{moved[0]['student_id']}'s answer to question {moved[0]['question_id']}: 0 is now 4" in printed
    assert "Since the last" not in exported(cli, tmp_path / "run")[1]


def test_two_people_get_different_answers_and_both_their_marks_are_kept(start_exam, cli, tmp_path):
    served = start_exam()
    first, second = (served.ask("open", marker)["card"] for marker in ("Ann", "Bo"))
    assert first["key"] != second["key"]
    served.ask("mark", "Ann", key=first["key"], mark="3/4")
    disputed = served.ask("mark", "Bo", key=first["key"], mark="0,5")["counts"]["disputed"]
    (entry, *twins) = served.ask("look-up", which="disputed")["answers"]
    assert disputed == 1 + len(twins) == 1 + first["twins"]
    assert [(mark["marker"], mark["grade"]) for mark in entry["marks"]] == [("Bo", "0.5 of 4"), ("Ann", "3 of 4")]

    def in_gradebook():
        (row,) = [row for row in exported(cli, tmp_path / "run")[0] if row["key"] == first["key"]]
        return row["points"], row["marked_by"], row["other_marks"]

    assert in_gradebook() == ("0.5", "Bo", "Ann: correct, 3.0")
    assert served.ask("undo", "Bo")["card"]["key"] == first["key"]
    assert in_gradebook() == ("3.0", "Ann", "")
    with pytest.raises(urllib.error.HTTPError, match="400"):
        served.ask("undo", "Bo")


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
def test_a_mended_reference_redoes_its_question_alone_and_late_answers_join(start_exam, cli, tmp_path, ids):
    run, rows = RunFolder(tmp_path / "run"), made_up_exam(30)[0].drop_columns(ids).to_pylist()
    served = start_exam(pa.Table.from_pylist(rows))
    marked = mark_some(served, 12)["notes"][0].split()[3]
    served.stop()
    read = run.dataset("states").count_rows()
    mended = [row | {"reference": "The circuit is open."} if "lamp" in row["question"] else row for row in rows]
    served = start_exam(pa.Table.from_pylist([*mended, rows[1] | {"student_id": "late", "answer_id": "late"}]))
    assert run.dataset("states").count_rows() == read + len({row["answer"] for row in rows[::2]})
    assert "Redid the question" in served.printed
    screen = served.ask("open")
    again = served.ask("look-up", which="second-look")["answers"]
    assert f"Marked before the question changed: {len(again)} answers" in " ".join(screen["notes"])
    assert 0 < screen["counts"]["second-look"] == len(again) < int(marked)
    assert all(entry["answer"].endswith(tuple(SAYINGS["q1"])) for entry in again)
    served.stop()
    answers, printed = exported(cli, tmp_path / "run")
    assert (len(answers), "not used" in printed) == (61, False)
    assert sum(row["marked_by"] == "Ann" for row in answers if row["student_id"] != "late") == int(marked)


def test_a_mend_that_is_taken_back_leaves_the_marks_and_the_proof_as_they_were(start_exam, cli, tmp_path):
    rows = made_up_exam(60)[0].drop_columns(["answer_id", "question_id"]).to_pylist()
    served = start_exam(pa.Table.from_pylist(rows))
    marked, _, verdict = mark_some(served)["notes"]
    served.stop()
    start_exam(pa.Table.from_pylist([row | {"question": row["question"].upper()} for row in rows])).stop()
    assert "Marked before the question changed" in exported(cli, tmp_path / "run", "-students")[0][0]["warning"]
    start_exam(pa.Table.from_pylist(rows)).stop()
    assert exported(cli, tmp_path / "run")[1].splitlines()[1::2] == [marked, verdict]

    pa.csv.write_csv(pa.Table.from_pylist(rows[:20]), tmp_path / "run.csv")
    assert cli("grade", tmp_path / "run.csv", "--out", tmp_path / "run", "--overwrite").status == 0
    assert "The grades are unproven" in exported(cli, tmp_path / "run")[1]


def test_another_exam_is_not_taken_for_a_mended_one(start_exam):
    start_exam(made_up_exam(5)[0]).stop()
    with pytest.raises(AssertionError, match="was made differently"):
        start_exam(made_up_exam(5, seed=1)[0])


def test_next_term_starts_from_this_terms_marks_and_an_appeal_finds_its_answer(start_exam, cli, tmp_path):
    served = start_exam()
    mark_some(served, 30)
    served.stop()
    rows = made_up_exam(40, seed=1)[0].to_pylist()
    rows[2]["answer"] = rows[0]["answer"].upper() + "!"
    served = start_exam(pa.Table.from_pylist(rows), "--earlier", tmp_path / "run", run="next")
    served.stop()
    answers, _ = exported(cli, tmp_path / "next")
    assert [(row["grade"], row["graded_by"]) for row in answers] == [
        (deserved(it["answer"]), "model") for it in answers
    ]

    sheet = tmp_path / "appeals.csv"
    sheet.write_text("Student,Question,Correction,Comment\nS0,why is the lamp dark?,1.5,On appeal\n")
    assert cli("review", tmp_path / "next", sheet, "--marker", "Bo").status == 0
    answers, printed = exported(cli, tmp_path / "next")
    changed = [(row["student_id"], row["points"], row["feedback"][:9]) for row in answers if row["marked_by"] == "Bo"]
    assert sorted(changed) == [("s0", "1.5", "On appeal"), ("s1", "1.5", "On appeal")]
    assert "People have marked 2 of 80 answers." in printed
    for lines, hint in (("s0,q1,1\ns1,q1,2\n", "the same but for case"), ("s0,q7,1\n", "no answer to the question")):
        sheet.write_text(f"student,question,correction\n{lines}")
        refused = cli("review", tmp_path / "next", sheet)
        assert (refused.status, hint in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("options", "hint"),
    [([], "add --out"), (["--max-error", "5"], "0.05 for 5%"), (["--no-proof", "--confidence", "0.9"], "one of them")],
)
def test_a_wrong_command_says_what_to_change(cli, tmp_path, options, hint):
    refused = cli("mark", tmp_path / "answers.csv", *options)
    assert (refused.status, hint in refused.err) == (2, True)
