"""The page opens before a slow grader has read the exam."""

import threading
import time

import pyarrow.csv
import pytest

from asag.errors import InputError
from asag.exam.stored import StoredMarking
from asag.runs.folder import RunFolder
from asag.runs.manifest import read_manifest
from tests.exam.exams import IDEAS, SAYINGS, label_of, made_up_exam
from tests.rows import table

ANSWERS, CREDITS = made_up_exam()
RIGHT = tuple(next(iter(sayings)) for sayings in SAYINGS.values())


class Gate:
    def __init__(self):
        self.opened, self.fails, self.questions = threading.Event(), False, []


GATE = Gate()


def held_up(rows):
    assert GATE.opened.wait(60)
    if GATE.fails:
        raise OSError("The model's disk is gone")
    GATE.questions += [row["question"] for row in rows]
    return [0.9 if row["answer"].endswith(RIGHT) else 0.1 for row in rows]


def indifferent(rows):
    return [0.5] * len(rows)


@pytest.fixture
def mark(cli, tmp_path, monkeypatch, without_ray):
    """`work` is given the page's actions, and the command ends when it returns."""
    monkeypatch.setattr("asag.exam.reader.PATIENCE", 1e-9)
    monkeypatch.setitem(globals(), "GATE", Gate())
    pyarrow.csv.write_csv(ANSWERS, tmp_path / "exam.csv")

    def run(work, again=False):
        def serve(actions, *_):
            try:
                work(lambda action, **fields: actions(action, {"marker": "Ann", **fields}))
            finally:
                GATE.opened.set()

        monkeypatch.setattr("asag.exam.page.server.serve", serve)
        new = [tmp_path / "exam.csv", f"--model={__name__}:held_up", "--out"]
        return cli("mark", *([] if again else new), tmp_path / "run")

    return run


def mark_some(ask, most):
    screen = ask("open")
    for _ in range(most):
        if card := screen["card"]:
            mark = label_of(card["answer"].endswith(RIGHT))
            screen = ask("mark", key=card["key"], seen=card["seen"], mark=mark)
    return screen


def set_rubric(ask):
    seen = {"q1": ask("question", question="q1")["question"]["rubric"]}
    ask("rubric", question="q1", seen=seen, criteria=[[text, str(points)] for text, points in IDEAS.items()])


def until_read(ask):
    GATE.opened.set()
    for _ in range(600):
        if "reads on" not in (screen := ask("open"))["notes"][0]:
            return screen
        time.sleep(0.05)
    raise AssertionError(screen["notes"])


def test_marks_are_taken_at_once_and_the_guesses_follow_as_the_grader_reads(mark, tmp_path):
    run = tmp_path / "run"

    def work(ask):
        screen = mark_some(ask, 3)
        assert "reads on while you mark" in screen["notes"][0]
        guessed = [it for it in table(run, "final_grades").to_pylist() if it["graded_by"] == "model"]
        assert all(it["needs_review"] for it in guessed)
        assert not ask("overview", question="q2")["groups"]
        until_read(ask)
        grades = {it["answer_id"]: it["grade"] for it in table(run, "final_grades").to_pylist()}
        assert grades == {name: label_of(credit) for name, credit in CREDITS.items()}
        assert mark_some(ask, 200)["finished"]

    result = mark(work)
    assert result.status == 0, result.err
    assert len(table(run, "grades")) == len(table(run, "final_grades")) == len(ANSWERS)
    assert (manifest := read_manifest(RunFolder(run))).marked
    assert not manifest.caveats
    # Each text once, and the first question first.
    assert len(GATE.questions) == len(table(run, "states"))
    assert GATE.questions == sorted(GATE.questions, reverse=True)


def test_the_page_tells_of_the_reading_until_the_guesses_have_taken_it_in(mark, monkeypatch):
    catch_up = StoredMarking.catch_up

    def and_then_the_reading_ends(stored, fully=False):
        catch_up(stored, fully)
        GATE.opened.set()
        while stored.reader.waiting and not stored.reader.failure:
            time.sleep(0.01)

    def work(ask):
        assert ["reads on" in ask("open")["notes"][0] for _ in range(2)] == [True, False]

    monkeypatch.setattr(StoredMarking, "catch_up", and_then_the_reading_ends)
    result = mark(work)
    assert result.status == 0, result.err


@pytest.mark.parametrize("source", ["kept", "moved", "changed"])
def test_a_marking_that_is_stopped_early_is_a_draft_and_goes_on_where_it_was(mark, cli, tmp_path, source, monkeypatch):
    run = tmp_path / "run"
    # The part that was begun ends only after the page has.
    monkeypatch.setattr(GATE.opened, "set", threading.Timer(1, GATE.opened.set).start)
    assert "has yet to read" in mark(lambda ask: mark_some(ask, 3)).out
    monkeypatch.setattr(GATE.opened, "set", lambda: None)
    assert ["not-read-yet"] in [it[:1] for it in table(run, "learned")["review_reasons"].to_pylist()]
    draft = cli("export", run, "--to", tmp_path / "draft.csv")
    assert "The grader has yet to read" in draft.out + draft.err
    if source == "moved":
        (tmp_path / "exam.csv").unlink()
    elif source == "changed":
        pyarrow.csv.write_csv(made_up_exam(101)[0], tmp_path / "exam.csv")

    result = mark(until_read, again=True)
    assert result.status == 0, result.err
    assert len(table(run, "ledger")) == 3
    assert len(table(run, "answers")) == len(table(run, "final_grades")) == len(ANSWERS)
    assert len(GATE.questions) == len(table(run, "states"))
    assert read_manifest(RunFolder(run)).is_grading == (source != "kept")
    result = cli("export", run, "--to", tmp_path / "grades.csv")
    assert result.status == 0
    assert "incomplete" not in result.out + result.err


def test_a_grader_that_fails_meanwhile_fails_the_command_and_the_marks_still_make_a_release(mark, cli, tmp_path):
    def work(ask):
        mark_some(ask, 2)
        GATE.fails = True
        assert "The model's disk is gone" in until_read(ask)["notes"][0]
        assert not mark_some(ask, 1)["finished"]
        assert mark_some(ask, 200)["finished"]

    result = mark(work)
    assert result.status == 1
    assert "disk is gone" in result.err
    result = cli("export", tmp_path / "run", "--to", tmp_path / "grades.csv")
    assert "This is release 1" in result.out + result.err
    grades = {it["answer_id"]: it["grade"] for it in table(tmp_path / "run", "final_grades").to_pylist()}
    assert grades == {name: label_of(credit) for name, credit in CREDITS.items()}


def test_a_stop_while_the_model_is_replaced_leaves_a_run_that_opens_with_its_marks(mark, cli, tmp_path, monkeypatch):
    def stop(*_):
        raise OSError("The disk is full")

    mark(lambda ask: (until_read(ask), mark_some(ask, 2)))
    with monkeypatch.context() as patch:
        patch.setattr("asag.pipeline.job._Job._adopt_model", stop)
        assert cli("mark", tmp_path / "run", f"--model={__name__}:indifferent", "--overwrite").status == 1
    result = mark(until_read, again=True)
    assert result.status == 0, result.err
    assert len(table(tmp_path / "run", "ledger")) == 2


def test_a_rubric_that_the_grader_fails_on_leaves_nothing_to_read(mark, monkeypatch):
    def work(ask):
        GATE.fails = True
        with pytest.raises(OSError, match="disk is gone"):
            set_rubric(ask)
        assert "grader" not in ask("open")["notes"][0]

    mark(until_read)
    monkeypatch.setattr("asag.exam.reader.PATIENCE", 60)
    result = mark(work, again=True)
    assert result.status == 0, result.err


def test_no_regrade_stands_on_texts_that_are_unread(mark, cli, tmp_path):
    def work(ask):
        GATE.opened.clear()
        set_rubric(ask)
        with pytest.raises(InputError, match="has yet to read"):
            ask("preview")
        until_read(ask)
        assert ask("preview")["regrade"]["code"]

    mark(lambda ask: (until_read(ask), mark_some(ask, 200)))
    assert cli("export", tmp_path / "run", "--to", tmp_path / "grades.csv").status == 0
    result = mark(work, again=True)
    assert result.status == 0, result.err


def test_a_new_rubric_is_saved_at_once_and_no_sum_stands_on_criteria_that_are_unread(mark, tmp_path):
    def reasons():
        return {it for row in table(tmp_path / "run", "learned")["review_reasons"].to_pylist() for it in row}

    def work(ask):
        until_read(ask)
        GATE.opened.clear()
        set_rubric(ask)
        assert "not-read-yet" in reasons()
        until_read(ask)
        assert "not-read-yet" not in reasons()

    result = mark(work)
    assert result.status == 0, result.err
