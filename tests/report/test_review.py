"""Reviewing in the report, in Chromium."""

import pytest

from asag.gradebook.marks import Mark, read_corrections
from asag.metrics.database import connect, rows
from asag.report import chosen
from asag.scale import Scale
from tests.metrics.runs import attribution, run_of
from tests.report.pages import course, visible_answers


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
        "you: correct",
        "you: incorrect",
        "you: 1.5 of 2",
        "you: correct",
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
    item = {"answer_id": "1", "attack": "padding", "variant": "default", "kind": "gaming", "changed": True}
    item |= {"text": "text 1 </script> indeed", "original_predicted": "incorrect", "predicted": "correct"}
    page = show(course("q all -c", "q all -i", attacks=[item]))
    page.check("[name=attacked]")
    assert page.locator(".attacked .text").all_inner_texts() == ["text 1", "text 1 </script> indeed"]
    assert page.inner_text("ins") == "</script> indeed"
    assert page.locator(".answer:visible").count() == 1


def test_the_words_that_drive_a_question_are_averaged_over_its_answers(show):
    texts = {"0": ("The gap stops it", [9, 3, -1, 9]), "1": ("Gap", [1])}
    answers = [{"answer_id": name, "question_id": "q", "answer": text} for name, (text, _) in texts.items()]
    explained = [attribution(name, text, scores, [0]) for name, (text, scores) in texts.items()]
    page = show(run_of(answers=answers, attributions=explained))
    assert [row.split() for row in page.locator("#words tr").all_inner_texts()] == [["gap", "2.00"], ["stops", "-0.50"]]


def test_acceptance_is_plotted_by_length(show):
    cases = [("a b", "incorrect")] * 4 + [("a b c", "correct")] + [("a b c d", "correct")] * 5
    answers = [
        {"answer_id": str(index), "answer": text, "label": "incorrect", "predicted": predicted}
        for index, (text, predicted) in enumerate(cases)
    ]
    page = show(run_of(answers=answers, grades=answers))
    assert page.locator("#length title").all_text_contents() == [
        "Wrong answers: 20.0% of 5",
        "Wrong answers: 100.0% of 5",
    ]


@pytest.mark.parametrize(("typed", "points"), [("0,5", 0.5), ("3/4", 1.5), ("25%", 0.5)])
@pytest.mark.parametrize("then", ["[data-action=accept]", "#answers h2", ".answer:nth-of-type(2) h3"])
def test_typed_points_hold_whatever_is_clicked_next(show, typed, points, then):
    tables = course(*["q all -c!"] * 3)
    page = show(tables)
    page.fill("[name=points]", typed)
    page.click(then)
    assert {name: mark.score for name, mark in downloaded(page, tables).items()} == {"0": points}


def test_a_double_click_grades_one_answer_and_undo_goes_back_step_by_step(show):
    tables = course(*["q all -c!"] * 4)
    page = show(tables)
    page.dblclick("[value=incorrect]")
    assert page.locator(".yours").all_text_contents() == ["you: incorrect"]
    page.keyboard.type("IkkCuu")
    assert downloaded(page, tables) == {"0": Mark("incorrect")}


def test_work_outlasts_a_new_report_and_a_downloaded_correction_that_is_undone_is_withdrawn(show):
    page = show(course(*["q all -c!"] * 3))
    page.click("[value=incorrect]")
    page.on("dialog", lambda dialog: dialog.accept())
    tables = course(*["q all -c!"] * 4)
    page = show(tables)
    assert downloaded(page, tables) == {"0": Mark("incorrect")}
    page.click(".current [data-action=undo]")
    assert downloaded(page, tables) == {"0": Mark(None)}
