"""From an export to the students' pages, by a rubric that is changed midway, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.data.layouts import Asked, Sitting, canvas, save
from tests.exam.exams import IDEAS, earned, rubric_exam
from tests.exam.test_page import PHONE, answer, settled

GAP, CURRENT, HEAVY = IDEAS


class Keyboard:
    def __init__(self, page):
        self.page = page

    def give(self, places):
        self.page.keyboard.type("".join(str(place + 1) for place in places))
        self.page.keyboard.press("Enter")

    def add_criterion(self, text, points):
        self.page.keyboard.press("b")
        expect(self.page.locator("#criteria-rows input").nth(-2)).to_be_focused()
        self.page.keyboard.type(f"{text}\n{points}\n\n")

    def use(self, control):
        control.focus()
        self.page.keyboard.press("Space")


class Finger(Keyboard):
    def give(self, places):
        for place in places:
            self.page.locator("#criteria label").nth(place).tap()
        self.page.tap("#give-ticked")

    def add_criterion(self, text, points):
        self.page.tap("#edit-rubric")
        row = self.page.locator("#criteria-rows .row").nth(2)
        row.locator("[name=text]").fill(text)
        row.locator("[name=worth]").fill(str(points))
        self.page.tap("#rubric-form button")

    def use(self, control):
        control.tap()


@pytest.mark.parametrize(("hands", "device"), [(Keyboard, {}), (Finger, PHONE)])
def test_a_rubric_goes_from_an_export_to_the_students_pages(hands, device, serve, cli, chromium, tmp_path):
    texts = rubric_exam(9, seed=1)[0]["answer"].to_pylist()
    sittings = [Sitting(number, [(text, 0)]) for number, text in enumerate(texts, start=1)]
    export = save(tmp_path / "export.csv", canvas([Asked("Why dark?", "", 3)], sittings))
    (tmp_path / "q.csv").write_text(f"question,criterion,points\nWhy dark?,{GAP},2\nWhy dark?,{CURRENT},1\n")
    model = "tests.exam.exams:by_wording"
    served = serve(export, "--questions", tmp_path / "q.csv", "--out", tmp_path / "run", "--model", model)
    page, faults = chromium.new_context(**device).new_page(), []
    page.on("pageerror", faults.append)
    page.add_init_script("setTimeout = ((wait) => (then, ms) => wait(then, ms / 10))(setTimeout)")
    page.goto(served.address)
    page.keyboard.type("Ann\n")
    person = hands(settled(page))

    def mark():
        boxes, text = page.locator("#criteria input").all(), answer(page)
        wanted = [box.input_value() in text for box in boxes]
        person.give([place for place, box in enumerate(boxes) if box.is_checked() != wanted[place]])
        settled(page)
        return text

    for _ in range(2):
        text = mark()
        assert page.locator("#evidence mark").all_text_contents() == [f"{it}." for it in (GAP, CURRENT) if it in text]
    person.add_criterion(HEAVY, -1)
    expect(page.locator("#rubric-saved")).to_contain_text("scored by it now")

    person.use(page.locator("#show-marking"))
    settled(page)
    mark()
    person.use(page.locator("#show-question-view"))
    person.use(page.locator("#unfold"))
    group = page.locator(".group:has(input)").first
    pulled = group.locator("label .text").first.text_content()
    person.use(group.locator("input").first)
    person.use(group.get_by_text("Accept the rest"))
    expect(page.get_by_text("Accepted for")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    person.use(page.locator(".group label", has_text=pulled).get_by_role("button"))
    assert answer(settled(page)) == pulled
    mark()
    expect(page.locator("#question-view")).to_be_visible()
    person.use(page.locator("#show-marking"))
    settled(page)
    for _ in range(3 * len(texts)):
        if page.is_visible("#card"):
            mark()
    expect(page.locator("#stop")).to_have_text("You can stop here")

    assert cli("export", tmp_path / "run", "--for", "students", "--to", tmp_path / "pages").status == 0
    found = {}
    for file in (tmp_path / "pages").iterdir():
        page.goto(file.as_uri())
        found[page.text_content(".answer")] = page.text_content("#total")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert found == {text: f"Total: {earned({it: it in text for it in IDEAS}):g} / 3" for text in texts}
    assert faults == []
