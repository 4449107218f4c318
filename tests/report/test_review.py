"""Reviewing in the report, in Chromium."""

import pytest

from asag.exam.gradebook.marks import Mark, read_corrections
from asag.report import chosen
from asag.runs.database import connect, rows
from asag.scale import Scale
from tests.report.pages import course, item, reviewed, visible_answers, with_columns


def downloaded(page, tables):
    with page.expect_download() as download:
        page.click("#download")
    with connect(tables) as database:
        answers = list(rows(database, "FROM final_grades"))
    saved = f"{download.value.path()}.csv"
    download.value.save_as(saved)
    marks = read_corrections(saved, None, answers, Scale())
    return {row["answer_id"]: marks[row["key"]] for row in answers if row["key"] in marks}


def test_grades_are_accepted_and_corrected_by_keyboard_and_read_back(show):
    tables = course(*["q all -c!"] * 25)
    page = show(tables)
    page.keyboard.type("jk" + "ai" + "p1.5\n" + "cku" + "iu" + "j" * 19 + "c")
    expected = {"0": Mark("correct", 2), "1": Mark("incorrect"), "2": Mark("correct", 1.5), "22": Mark("correct")}
    assert downloaded(page, tables) == expected
    page.reload()
    assert page.locator(".yours").all_text_contents() == [
        "you: correct, 2 of 2",
        "you: incorrect, 0 of 2",
        "you: 1.5 of 2",
        "you: correct, 2 of 2",
    ]


def test_points_above_the_maximum_and_keys_for_an_answer_out_of_sight_grade_nothing(show):
    page = show(course(*["q all -c!"] * 20))
    page.keyboard.type("jp3\n")
    page.keyboard.press("Escape")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.keyboard.type("a")
    assert page.is_disabled("#download")


def test_a_queue_too_long_for_the_page_keeps_its_most_doubtful_and_says_so(show, monkeypatch):
    monkeypatch.setattr(chosen, "_CHOSEN", chosen._CHOSEN.replace(f"LIMIT {chosen.MOST_IN_QUEUE}", "LIMIT 2"))
    page = show(course(*["q all -c!"] * 5))
    assert visible_answers(page) == ["text 0", "text 1"]
    assert "the 2 most doubtful of the 5 answers that wait" in page.inner_text("#answers .lead")


@pytest.mark.parametrize("names", [False, True])
def test_names_show_only_when_asked_for(show, names):
    students = [{"student_id": "s0", "name": "Ada <b>Byron", "email": "ada@example.org"}]
    page = show(course("q all -c!", students=students), names=names)
    assert ("Ada <b>Byron" in page.inner_text(".answer"), "Byron" in page.content()) == (names, names)
    assert "example.org" not in page.content()


def test_an_attacked_answer_stands_beside_its_original(show):
    page = show(course("q all -c", "q all -i", attacks=[item("padding", "1", "text 1 </script> indeed", "--ic")]))
    page.check("[name=attacked]")
    assert page.locator(".attacked .text").all_inner_texts() == ["text 1", "text 1 </script> indeed"]
    assert page.inner_text(".attacked ins") == "</script> indeed"
    assert page.locator(".answer:visible").count() == 1


@pytest.mark.parametrize(
    ("typed", "points", "then"),
    [
        ("0,5", 0.5, "[data-action=accept]"),
        ("3/4", 1.5, "[value=correct]"),
        ("25%", 0.5, "#answers h2"),
        ("1.5", 1.5, ".answer:nth-of-type(2) h3"),
        ("1", 1, None),
    ],
)
def test_typed_points_hold_whatever_is_clicked_next(show, typed, points, then):
    tables = course(*["q all -c!"] * 3)
    page = show(tables)
    page.fill("[name=points]", typed)
    if then:
        page.click(then)
    assert {name: mark.score for name, mark in downloaded(page, tables).items()} == {"0": points}


def test_a_double_click_grades_one_answer_and_undo_goes_back_step_by_step(show):
    tables = course(*["q all -c!"] * 4)
    page = show(tables)
    page.dblclick("[value=incorrect]")
    assert page.locator(".yours").all_text_contents() == ["you: incorrect, 0 of 2"]
    page.keyboard.type("IkkCuu")
    assert downloaded(page, tables) == {"0": Mark("incorrect")}


def test_work_outlasts_a_new_report_and_a_downloaded_correction_that_is_undone_is_withdrawn(show):
    page = show(course(*["q all -c!"] * 3))
    page.click("[value=incorrect]")
    tables = course(*["q all -c!"] * 4)
    page = show(tables)
    assert downloaded(page, tables) == {"0": Mark("incorrect")}
    page.click(".current [data-action=undo]")
    assert downloaded(page, tables) == {"0": Mark(None)}


def yours(page):
    return page.locator(".yours").all_text_contents()


def test_typed_points_outlast_a_reload(show):
    page = show(course("q all -c!"))
    page.fill("[name=points]", "0,5")
    page.reload()
    assert yours(page) == ["you: 0.5 of 2"]


def test_two_quick_taps_grade_one_answer(show):
    page = show(course(*["q all -c!"] * 3))
    page.evaluate(
        """() => {
            const button = document.querySelector("[value=incorrect]");
            for (const _ of [1, 2]) button.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
        }"""
    )
    assert len(yours(page)) == 1


def test_undo_spares_the_next_answers_correction_and_goes_back_past_a_reload_and_a_filter(show):
    page = show(course("a all -c!", "a all -c!", "b all -c!"))
    page.keyboard.type("ji" + "kkc" + "ki")
    page.reload()
    page.select_option("[name=question]", "b")
    page.click("[data-action=undo]")
    assert yours(page) == ["you: correct, 2 of 2", "you: incorrect, 0 of 2"]
    assert page.inner_text(".current:visible .text") == "text 0"
    page.keyboard.type("u")
    assert (yours(page), page.locator(".current .yours").count()) == (["you: incorrect, 0 of 2"], 0)


@pytest.mark.parametrize("control", ["undo", "withdraw"])
def test_a_correction_that_the_run_holds_can_be_withdrawn(show, control):
    tables = reviewed(course("q all -c!"), ("0", "incorrect", None))
    page = show(tables)
    page.click(f"[data-action={control}]")
    assert downloaded(page, tables) == {"0": Mark(None)}


def test_undo_brings_back_the_runs_correction_that_a_downloaded_one_replaced(show):
    tables = reviewed(course("q all -c!"), ("0", "correct", 1.5))
    page = show(tables)
    page.click("[value=correct]")
    assert downloaded(page, tables) == {"0": Mark("correct")}
    page.click("[data-action=undo]")
    assert downloaded(page, tables) == {"0": Mark("correct", 1.5)}


def test_a_correction_stays_on_the_page_until_a_newer_report_shows_that_the_run_holds_it(show):
    tables = course("q all -c!")
    page = show(tables)
    page.click("[value=incorrect]")
    downloaded(page, tables)
    page.click("[data-action=undo]")
    downloaded(page, tables)
    page.reload()
    assert yours(page) == ["you: withdrawn"]
    assert yours(show(reviewed(tables, ("0", "incorrect", None)))) == ["you: withdrawn"]
    assert yours(show(reviewed(tables, ("0", "incorrect", None), ("0", None, None)))) == []


def test_two_tabs_keep_each_others_work(show):
    tables = course(*["q all -c!"] * 3)
    page = show(tables)
    other = page.context.new_page()
    other.goto(page.url)
    other.keyboard.type("ji")
    page.click("[value=correct]")
    page.wait_for_selector("text=Download 2 corrections")
    assert downloaded(page, tables) == {"0": Mark("correct"), "1": Mark("incorrect")}


def test_a_failed_save_is_shown_and_the_work_can_still_be_downloaded(show):
    tables = course("q all -c!")
    page = show(tables)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('full'); }; }")
    page.click("[value=incorrect]")
    assert page.is_visible("#not-stored")
    assert downloaded(page, tables) == {"0": Mark("incorrect")}


def test_keys_grade_no_answer_that_is_behind_the_bars_or_filtered_out(show):
    page = show(course("a all -c!", *["b all -c!"] * 15))
    page.keyboard.type("jk")
    page.evaluate(
        """() => {
            const bottom = (selector) => document.querySelector(selector).getBoundingClientRect().bottom;
            scrollBy(0, 600);
            scrollBy(0, bottom(".current .text") - bottom("#review-bar"));
        }"""
    )
    assert page.locator(".current .text").bounding_box()["y"] > 0
    page.keyboard.type("c")
    page.fill("[name=search]", "nowhere")
    page.keyboard.press("Escape")
    page.keyboard.type("c")
    assert yours(page) == []
    page.fill("[name=search]", "")
    page.select_option("[name=question]", "b")
    assert page.inner_text(".answer:visible:has(#controls) .text") == "text 1"


def test_accept_names_its_grade_and_the_tag_gives_the_points(show):
    tables = with_columns(course("q all -c!", "q all -c!"), "grades", {"credit": 0.625})
    page = show(with_columns(tables, "answers", {"max_score": 4}, {"max_score": 4}))
    assert page.inner_text("#accepted") == "correct, 2.5 of 4"
    page.keyboard.type("jkac")
    assert yours(page) == ["you: correct, 2.5 of 4", "you: correct, 4 of 4"]


def test_what_is_left_is_counted_and_can_be_filtered(show):
    page = show(course(*["q all -c!"] * 3, "q all -c"))
    page.keyboard.type("ji")
    assert page.inner_text("#left") == "2 of 3 left to review."
    assert "1 correction" in page.inner_text("#to-do")
    page.check("[name=review]")
    assert visible_answers(page) == ["text 0", "text 2"]


def test_a_reload_keeps_the_filters_and_the_place(show):
    page = show(course(*["a all -c!", "b all -c!"] * 30))
    page.select_option("[name=question]", "b")
    page.keyboard.press("Escape")
    page.keyboard.type("j" * 24)
    page.reload()
    assert (page.input_value("[name=question]"), page.inner_text(".current .text")) == ("b", "text 49")
    page.wait_for_function("() => scrollY > 0")
    page.keyboard.type("i")
    assert page.inner_text(".answer:has(.yours) .text") == "text 49"


def test_a_student_is_found_by_name_or_id(show):
    students = [{"student_id": "s0", "name": "Ada Byron"}, {"student_id": "s1", "name": "Émile Borel"}]
    page = show(course("q all -c", "q all -c", students=students), names=True)
    for typed, found in {"borel, emile": "text 1", "S0": "text 0"}.items():
        page.fill("[name=search]", typed)
        page.keyboard.press("Enter")
        assert visible_answers(page) == [found]
