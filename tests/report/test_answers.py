"""Browsing the report's answers, in Chromium."""

import pytest

from asag.report import chosen
from tests.report.pages import course, item, visible_answers


def test_the_report_grades_nothing_and_names_the_command_that_does(show):
    page = show(course("q all -c!"))
    assert page.locator("button:visible").count() == 0
    assert "asag mark" in page.inner_text("#to-do") and "asag mark" in page.inner_text("#answers .lead")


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


def test_a_reload_keeps_the_filters(show):
    page = show(course(*["a all -c!", "b all -c!"] * 30))
    page.select_option("[name=question]", "b")
    page.click("#more")
    page.reload()
    assert visible_answers(page) == sorted(f"text {number}" for number in range(1, 60, 2))


def test_a_student_is_found_by_name_or_id(show):
    students = [{"student_id": "s0", "name": "Ada Byron"}, {"student_id": "s1", "name": "Émile Borel"}]
    page = show(course("q all -c", "q all -c", students=students), names=True)
    for typed, found in {"borel, emile": "text 1", "S0": "text 0"}.items():
        page.fill("[name=search]", typed)
        page.keyboard.press("Enter")
        assert visible_answers(page) == [found]
