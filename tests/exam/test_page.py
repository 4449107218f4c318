"""The marking page, in Chromium. Each test has its own copy of a small run, which a thread serves."""

import asyncio
import shutil
import socket
import threading
from functools import cache
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.csv
import pytest
from aiohttp import web
from playwright.sync_api import expect

from asag.exam.page.actions import Actions
from asag.exam.page.server import page_application
from asag.exam.preparing import read_exam
from asag.exam.stored import StoredMarking
from asag.progress import Progress
from asag.runs.answers import store_students
from asag.runs.folder import RunFolder
from asag.runs.ledger import AFTER_GUESS, ALONE, BULK, Change
from asag.tables import STUDENTS
from tests.cluster.network import wait_for
from tests.exam.conftest import GRADER

LONG = "the current cannot flow because the circuit between the bulb and the battery has a gap"
DISTINCT = ["a gap", "cut wire", "heavy battery", "<b onclick=alert(1)>x</b>", "no idea " * 300, "broken bulb"]
EXAMS = {
    "distinct": DISTINCT,
    "twins": ["a gap"] * 5,
    "similar": [f"{LONG} {end}" for end in ("in CO", "in Co", "in it")] + [f"{LONG} in it"],
    "released": ["a gap"] * 2,
    "pictures": ["[image: forces.png]"] * 2,
}
NAMES = ["Ann Lee", "José Díaz", "Ann Lee", "Bo Chan", "Cy Dunn", "Di Eze"]
PRESS_M = "document.body.dispatchEvent(new KeyboardEvent('keydown', { key: 'm', bubbles: true }))"
PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True}


def read(folder, exam, points):
    run, ids = RunFolder(folder / exam), [f"s{at}" for at in range(len(EXAMS[exam]))]
    asked = {"question_id": "q1", "question": "Why is it dark?", "reference": "It is open.", "max_score": points}
    rows = [asked | {"student_id": id, "answer": text} for id, text in zip(ids, EXAMS[exam], strict=True)]
    pyarrow.csv.write_csv(pa.Table.from_pylist(rows), path := str(folder / f"{exam}.csv"))
    read_exam(run, {"data.path": path, "model": GRADER}, False)
    students = [{"student_id": id, "name": name} for id, name in zip(ids, NAMES, strict=False)]
    store_students(run, pa.Table.from_pylist(students, STUDENTS))
    return run


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exams")

    @cache
    def run_of(exam):
        run = read(folder, exam, 4)
        if exam == "released":
            stored = StoredMarking(run, {}, Progress())
            stored.write(
                [Change(next(iter(stored.standings.answers)), label="correct", shared=True, basis=ALONE)], "Ann"
            )
            stored.release()
            read(folder, exam, 8)
        return folder / exam

    return run_of


@pytest.fixture
def exam(request, prepared, chromium, tmp_path):
    """Checks afterwards that the page asked only its own server, and raised no error."""
    run = shutil.copytree(prepared(getattr(request, "param", "distinct")), tmp_path / "run")
    stored, listening = StoredMarking(RunFolder(run), {}, Progress()), socket.create_server(("127.0.0.1", 0))
    address = f"http://127.0.0.1:{listening.getsockname()[1]}/token/"
    loop, runner = asyncio.new_event_loop(), web.AppRunner(page_application(Actions(stored, "Quiz"), "token"))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    asyncio.run_coroutine_threadsafe(runner.setup(), loop).result()
    asyncio.run_coroutine_threadsafe(web.SockSite(runner, listening).start(), loop).result()
    contexts, faults = [], []

    def window(marker="Ann", hurry=10, **device):
        contexts.append(chromium.new_context(**device))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.on("pageerror", faults.append)
        page.add_init_script(f"setTimeout = ((wait) => (then, ms) => wait(then, ms / {hurry}))(setTimeout)")
        # Keeps interception on. Just after a route has turned it on, a request can slip past that route.
        page.route("**/never", lambda route: route.abort())
        page.goto(address)
        page.keyboard.type(f"{marker}\n")
        return settled(page)

    def standing():
        """The points and the comment of each student who has a mark."""
        found = {row["student_id"]: stored.standings.of(key) for key, row in stored.standings.answers.items()}
        return {student: (now.points, now.comment) for student, now in found.items() if now.mark}

    yield SimpleNamespace(window=window, standing=standing, stored=stored, entries=stored.standings.entries)
    for context in contexts:
        context.close()
    asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()
    assert faults == []


def on(name):
    return pytest.mark.parametrize("exam", [name], indirect=True)


def settled(page):
    """Waits until every request is answered, and the card has been on screen."""
    page.wait_for_function("async () => (await queue, true)")
    page.wait_for_selector("#marking[aria-busy=false]", state="attached")
    return page


def press(page, keys):
    page.keyboard.type(keys)
    return settled(page)


def answer(page):
    return page.text_content("#answer")


def author(page):
    return f"s{DISTINCT.index(answer(page))}"


def hold_marks(page):
    """Marks wait until the function that this returns is called."""
    waiting = []
    page.route("**/mark", lambda route: waiting.append(route), times=1)

    def release():
        # Playwright runs a route's handler only during a call to it.
        wait_for(lambda: page.wait_for_timeout(10) or waiting, seconds=30)
        waiting[0].continue_()
        settled(page)

    return release


def on_arrival(page, script):
    """Runs it in the very moment in which the next card is drawn."""
    observer = f"new MutationObserver((_, self) => (self.disconnect(), {script}))"
    watched = "document.getElementById('card'), { subtree: true, attributes: true, childList: true }"
    page.evaluate(f"() => {observer}.observe({watched})")


def look_up(page, student):
    page.click("#show-look-up")
    with page.expect_response(
        lambda it: it.url.endswith("look-up") and it.request.post_data_json["student"] == student
    ):
        page.fill("[name=student]", student)
    return page.locator("#entries article")


def open_answer_of(page, student):
    expect(found := look_up(page, student)).to_have_count(1)
    found.locator("button").click()
    return settled(page)


def test_the_keyboard_does_everything_and_undo_gives_back_each_card_across_a_reload(exam):
    page, given = exam.window(), {}
    for keys, mark in {
        "C": (4, None),
        "mToo vague\ni": (0, "Too vague"),
        "p0,5\n": (0.5, None),
        "p3/4\n": (3, None),
    }.items():
        given[author(page)] = mark
        press(page, keys)
    assert (exam.standing(), page.inner_text("#saved")) == (given, "Saved: 3 of 4.")
    waiting = answer(page)
    page.reload()
    assert answer(settled(page)) == waiting
    while given:
        student, (_, comment) = given.popitem()
        press(page, "u")
        assert (author(page), page.input_value("#comment"), exam.standing()) == (student, comment or "", given)
    assert {entry.basis for entry in exam.entries if entry.label} == {ALONE}


def test_a_second_key_or_click_marks_no_unread_answer_and_an_undo_waits_its_turn(exam):
    page = exam.window(hurry=1)
    first, release = author(page), hold_marks(page)
    page.keyboard.type("cc")
    release()
    assert "had not been on screen" in page.inner_text("#notice")
    second = author(page)
    on_arrival(page, "setTimeout(() => document.querySelector('[value=incorrect]').click(), 250)")
    page.click("[value=incorrect]")
    assert "had not been on screen" in settled(page).inner_text("#notice")
    third, release = author(page), hold_marks(page)
    page.keyboard.type("cu")
    release()
    assert (exam.standing(), author(page)) == ({first: (4, None), second: (0, None)}, third)
    assert page.inner_text("#saved") == "Undone: correct, 4 of 4."


def test_a_comment_typed_during_a_slow_save_goes_to_the_answer_that_was_on_screen(exam):
    page = exam.window()
    first, release = author(page), hold_marks(page)
    page.keyboard.type("cmnice cir")
    release()
    assert author(press(page, "cuit")) == first
    second, release = author(press(page, "\n")), hold_marks(page)
    page.keyboard.type("imincurious\n")
    release()
    third = author(page)
    on_arrival(page, PRESS_M)
    press(press(page, "c"), "just in\n")
    assert exam.standing() == {first: (4, "nice circuit"), second: (0, "incurious"), third: (4, "just in")}
    assert page.input_value("#comment") == ""


def test_a_write_whose_reply_was_cut_is_stored_once_and_an_undo_after_a_failure_undoes_nothing(exam):
    page = exam.window()
    first = author(page)
    second = author(press(page, "i"))
    for keys, action in (("c", "mark"), ("u", "undo")):
        page.route(f"**/{action}", lambda route: (route.fetch(), route.abort()), times=1)
        banner = press(page, keys).inner_text("#failure")
        assert ("may not be" in banner, "asag mark" in banner, "`" in banner) == (True, True, False)
        assert not press(page, keys).is_visible("#failure")
    assert (len(exam.entries), exam.standing(), author(page)) == (3, {first: (0, None)}, second)
    page.route("**/mark", lambda route: route.abort(), times=1)
    assert "Nothing was undone" in press(page, "mKept\ncu").inner_text("#notice")
    assert (exam.standing(), page.input_value("#comment")) == ({first: (0, None)}, "Kept")


def test_typed_points_are_never_ignored_and_only_a_bonus_exceeds_the_maximum(exam):
    page = exam.window()
    student = author(page)
    page.fill("#points", "0.5")
    page.click("[value=correct]")
    assert "you typed 0.5" in page.inner_text("#notice")
    page.fill("#points", "5")
    assert ("tick Bonus" in press(page, "\n").inner_text("#failure"), exam.standing()) == (True, {})
    page.check("#bonus")
    page.click("#typed button")
    assert (settled(page).is_checked("#bonus"), exam.standing()) == (False, {student: (5, None)})


@pytest.mark.parametrize("name", ["Bo", "Ann"])
def test_two_windows_get_different_answers_and_a_late_mark_is_a_conflict_that_a_decision_closes(exam, name):
    page, other = exam.window(), exam.window(name)
    first, second = author(page), author(other)
    assert first != second
    press(page, "c"), press(other, "i"), press(page, "u")
    assert exam.standing() == {second: (0, None)}
    open_answer_of(other, first)
    press(page, "mWell put\nc")
    assert "Not saved" in press(other, "mToo thin\ni").inner_text("#notice")
    assert all(
        said in other.inner_text("#earlier-marks") for said in ("correct, 4 of 4 by Ann", "Well put", "Too thin")
    )
    assert (exam.standing()[first], "1 disputed" in other.inner_text("#progress")) == ((4, "Well put"), True)
    press(other, "p2\n")
    assert (exam.standing()[first], "disputed" in other.inner_text("#progress")) == ((2, "Too thin"), False)


@on("similar")
def test_nothing_comes_ticked_and_what_is_ticked_is_recorded_as_bulk(exam):
    page = exam.window()
    assert (page.locator("#similar input").count(), page.locator("#similar :checked").count()) == (2, 0)
    assert set(page.locator("#similar mark").all_inner_texts()) < {"CO", "Co", "it"}
    assert press(page, "qwmSee 2.1\nsc").inner_text("#saved") == "Saved for 4 students: correct, 4 of 4."
    assert [entry.basis for entry in exam.entries] == [ALONE, BULK, BULK]
    assert list(exam.standing().values()) == [(4, "See 2.1")] * 4
    assert (page.inner_text("#earlier-marks"), "accepted along" in page.inner_text("#note")) == ("", True)
    press(page, "u")
    assert (exam.standing(), page.locator("#card :checked").count()) == ({}, 3)


@on("twins")
def test_a_comment_an_appeal_and_an_excuse_are_for_one_student(exam):
    page = exam.window()
    assert "4 other students" in page.inner_text("#twins")
    on_arrival(page, PRESS_M)
    assert "5 students" in press(press(page, "c"), "See me\n").inner_text("#saved")
    asked = exam.stored.standings.answers[exam.entries[0].key]["student_id"]
    appealed, excused, *others = sorted(exam.standing().keys() - {asked})
    press(open_answer_of(page, appealed), "mOn appeal\ni")
    open_answer_of(page, excused).click("#excuse")
    assert settled(page).inner_text("#saved") == "Saved: excused."
    changed = {asked: (4, "See me"), appealed: (0, "On appeal"), excused: (0, None)}
    assert exam.standing() == dict.fromkeys(others, (4, None)) | changed
    assert open_answer_of(page, others[0]).locator("#comments button").all_inner_texts() == ["See me"]


@on("pictures")
def test_each_picture_is_asked_and_its_card_says_whose_it_is(exam):
    page = exam.window()
    owners = [page.inner_text("#owner"), press(page, "c").inner_text("#owner")]
    assert sorted(owners) == [f"{who}, question q1" for who in ("Ann Lee (s0)", "José Díaz (s1)")]
    assert (answer(page), len(exam.standing())) == ("[image: forces.png]", 1)


def test_look_up_finds_names_however_they_are_typed_and_records_a_guess_that_it_shows(exam):
    page = exam.window()
    asked = author(page)
    expect(look_up(page, "Lee, Ann").locator("h2")).to_contain_text(["Ann Lee (s0)", "Ann Lee (s2)"])
    expect(look_up(page, "jose")).to_contain_text(["Why is it dark?Model answer: It is open.cut wire"])
    expect(look_up(page, "s3").locator(".answer")).to_have_text([DISTINCT[3]])
    page.keyboard.press("Escape")
    assert not exam.entries and not press(page, "c").locator("#entries b").count() and not exam.entries
    seen, unseen, *_ = sorted({"s0", "s1", "s2"} - {asked})
    expect(look_up(page, seen).locator("h2")).to_contain_text([seen])
    page.click(".guess summary")
    expect(page.locator(".guess strong")).to_contain_text("of 4")
    for student in (seen, seen, unseen):
        press(open_answer_of(page, student), "c")
    assert [entry.basis for entry in exam.entries if entry.label] == [AFTER_GUESS, AFTER_GUESS, ALONE]


@on("released")
def test_after_a_release_the_page_says_so_and_regrades_only_on_request_after_a_preview(exam):
    page = exam.window()
    assert page.inner_text("#progress") == "2 of 2 marked · finished · released"
    page.click("#preview")
    changes = [f"{who}, question q1: correct, 4 → correct, 8" for who in ("Ann Lee (s0)", "José Díaz (s1)")]
    expect(page.locator("#changes li")).to_have_count(2)
    assert sorted(page.locator("#changes li").all_inner_texts()) == changes
    assert ([entry.kind for entry in exam.entries[-2:]], exam.standing()["s1"]) == (["shown"] * 2, (4, None))
    page.click("#accept-regrade")
    expect(page.locator("#would-change")).to_contain_text("Regraded 2 answers")
    assert exam.standing()["s1"] == (8, None)


def test_on_a_dark_phone_the_buttons_stay_put_and_the_progress_stays_in_view(exam):
    page, places = exam.window(color_scheme="dark", **PHONE), set()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 28)"
    page.fill("#comment", "Name the cause")
    for points in ("2,5", "0.5", "", "", "", ""):
        places.add(tuple(page.locator("[value=incorrect]").bounding_box().values()))
        expect(page.locator("#progress")).to_be_in_viewport(ratio=1)
        assert page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]") == [
            390,
            700,
        ]
        page.fill("#points", points)
        if points == "0.5":
            page.tap("#comments button")
        page.tap("#typed button" if points else "[value=incorrect]")
        settled(page)
    assert len(places) == 1
    assert sorted(exam.standing().values())[-2:] == [(0.5, "Name the cause"), (2.5, "Name the cause")]
