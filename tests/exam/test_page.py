"""The marking page, in Chromium."""

import signal

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from asag.runs.database import connect
from asag.runs.folder import RunFolder
from tests.exam.exams import made_up_exam


@pytest.fixture
def open_page(chromium):
    """Checks afterwards that the page asked only its own server, and raised no error."""
    contexts, strangers, errors = [], [], []

    def opened(served, marker="Ann", **device):
        contexts.append(chromium.new_context(**device))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url.startswith(served.address) or strangers.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(served.address)
        page.keyboard.type(f"{marker}\n")
        expect(page.locator("#answer")).not_to_be_empty()
        return page

    yield opened
    for context in contexts:
        context.close()
    assert (strangers, errors) == ([], [])


def marks(tmp_path):
    with connect(RunFolder(tmp_path / "run").datasets()) as database:
        return database.sql("SELECT label, score, comment FROM live_corrections ORDER BY batch, key").fetchall()


def moved_on(page, action):
    """Does it, and waits for the page to show what the server answered."""
    page.evaluate("document.getElementById('saved').textContent = ''")
    action()
    expect(page.locator("#saved")).not_to_be_empty()


def distinct_answers():
    texts = ["a gap", "cut wire", "heavy battery", "<img src=x onerror=alert(1)>", "no idea", "broken bulb"]
    return pa.Table.from_pylist(
        [row | {"answer": text} for row, text in zip(made_up_exam()[0].to_pylist()[::2], texts, strict=False)]
    )


def test_the_keyboard_does_everything_and_undo_goes_back_step_by_step_across_a_reload(start_exam, open_page, tmp_path):
    page, seen = open_page(start_exam(distinct_answers())), []
    for keys in ("C", "mToo vague\ni", "p0,5\n", "p3/4\n"):
        seen.append(page.inner_text("#answer"))
        moved_on(page, lambda keys=keys: page.keyboard.type(keys))
    assert "Saved: 3 of 4. The guess was" in page.inner_text("#saved")
    page.keyboard.type("p5\n")
    given = [("correct", None, None), ("incorrect", None, "Too vague"), ("incorrect", 0.5, None), ("correct", 3, None)]
    assert marks(tmp_path) == given
    waiting = page.inner_text("#answer")
    page.reload()
    expect(page.locator("#answer")).to_have_text(waiting)
    while given:
        moved_on(page, lambda: page.keyboard.type("u"))
        given.pop()
        assert (page.inner_text("#answer"), marks(tmp_path)) == (seen.pop(), given)


def test_a_double_tap_marks_one_answer_and_a_phone_can_give_points_and_reuse_a_comment(start_exam, open_page, tmp_path):
    page = open_page(start_exam(distinct_answers()), viewport={"width": 390, "height": 800}, has_touch=True)
    page.fill("#comment", "Name the cause")
    moved_on(page, lambda: page.dblclick("[value=incorrect]", delay=80))
    for button in ("#comments button", "text=Give these points"):
        page.fill("[name=points]", "2,5")
        page.wait_for_timeout(450)
        page.tap(button)
    expect(page.locator("#saved")).to_contain_text("2.5 of 4")
    assert marks(tmp_path) == [("incorrect", None, "Name the cause"), ("correct", 2.5, "Name the cause")]
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_near_twins_that_stay_ticked_are_marked_in_one_action(start_exam, open_page, tmp_path):
    text = "the current cannot flow because the circuit between the bulb and the battery has a gap"
    rows = [
        row | {"answer": f"{text} {end}"} for row, end in zip(made_up_exam()[0].to_pylist()[::2], "abc", strict=False)
    ]
    page = open_page(start_exam(pa.Table.from_pylist(rows)))
    left_out = page.locator("#near-twins mark").all_inner_texts()[1]
    moved_on(page, lambda: page.keyboard.type("wc"))
    assert (len(marks(tmp_path)), page.inner_text("#answer")) == (2, f"{text} {left_out}")
    moved_on(page, lambda: page.keyboard.type("u"))
    assert marks(tmp_path) == []


def test_an_appeal_is_found_keys_mark_nothing_unseen_and_a_failed_save_is_shown(start_exam, open_page, tmp_path):
    served = start_exam(distinct_answers())
    page, other = open_page(served), open_page(served, "Bo")
    moved_on(other, lambda: other.keyboard.type("i"))
    page.click("#show-look-up")
    page.keyboard.type("c")
    page.fill("[name=student]", "s3")
    expect(page.locator("#entries .text")).to_have_text(["<img src=x onerror=alert(1)>"])
    page.click("#entries button")
    expect(page.locator("#answer")).to_contain_text("onerror")
    moved_on(page, lambda: page.click("#grades [value='2']"))
    assert marks(tmp_path) == [("incorrect", None, None), ("correct", 2, None)]
    shown = page.inner_text("#answer")
    served.stop(signal.SIGKILL)
    page.keyboard.type("c")
    expect(page.locator("#failure")).to_contain_text("may not be saved")
    assert page.inner_text("#answer") == shown
