"""The page as a reader gets it, in Chromium."""

import pytest

from asag.report.chosen import MOST_CHARACTERS, MOST_IN_SAMPLE
from asag.text import sentence_spans, word_spans
from tests.metrics.runs import attribution, mark, run_of, whole_run
from tests.report.pages import course, sections, visible_answers


def test_a_whole_run_has_every_section_and_no_student_id(show):
    page = show(whole_run(40))
    assert (
        " ".join(sections(page))
        == "verdict grading fairness trials outcomes attacks length explainers plausibility words answers about"
    )
    assert "pupil" not in page.content()
    assert page.locator("#trials tbody tr").first.inner_text().split()[:2] == ["trial-2", "chosen"]
    assert page.locator(".answer").first.locator("h4").all_text_contents()[:2] == ["ig", "shap"]
    assert page.locator(".warning, .note").count() == 0
    assert page.locator("#about dt").all_text_contents() == ["train.seeds", "asag"]


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        ("roles", []),
        ("trials", ["trials"]),
        ("grades", ["grading", "fairness", "answers"]),
        ("attacks", ["outcomes", "attacks", "length"]),
        ("attributions", ["explainers", "words", "answers"]),
    ],
)
def test_sections_whose_stage_did_not_run_are_left_out(show, stage, expected):
    tables = whole_run(4)
    unmarked = [row | {"human_rationales": None} for row in tables["answers"].to_pylist()]
    assert sections(show(run_of(answers=unmarked) | {stage: tables[stage]})) == ["verdict", *expected, "about"]


def test_the_policy_refuses_anything_added_to_the_page(show):
    page = show(course("a ua cc"))
    refused = page.evaluate(
        """() => new Promise((resolve) => {
            document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
            const image = new Image();
            image.onerror = () => setTimeout(resolve, 1000, "not refused");
            image.src = "data:image/gif;base64,";
        })"""
    )
    assert refused == "img-src"
    show.errors.clear()


def test_the_verdict_rests_on_test_sets(show):
    item = {"variant": "default", "changed": True, "kind": "probe", "split": "ua", "question_id": "a"}
    wronged = item | {"label": "correct", "original_predicted": "correct", "predicted": "incorrect"}
    fooled = item | {"label": "incorrect", "original_predicted": "incorrect", "predicted": "correct"}
    cheat = {"attack": "repeat-2x", "kind": "gaming"}
    attacks = [
        wronged | {"attack": "no-nouns", "answer_id": "0"},
        wronged | cheat | {"answer_id": "0", "expected": "correct", "predicted": "correct"},
        fooled | cheat | {"answer_id": "1", "expected": "incorrect"},
        wronged | {"attack": "content-only", "answer_id": "4", "split": "train"},
    ]
    page = show(course("a ua cc", "a ua ii!", "b ua ii", "b ua ci", "a train cc", attacks=attacks))
    grader, review, attack = (" ".join(text.split()) for text in page.locator(".card").all_inner_texts())
    assert "75.0%" in grader
    assert "3 of 4 test answers" in grader
    assert "train" not in grader
    assert "20.0% are flagged" in review
    assert "cheat is repeat-2x, on ua. Without it, 0.0% of the same wrong answers" in attack
    table = page.locator("#attacks table").first
    assert table.locator("thead th").all_text_contents() == ["Attack", "ua", "train †"]
    assert table.locator("tr", has_text="repeat-2x").locator("td").all_inner_texts() == ["-50.0 n/a", "not run"]


def test_the_verdict_says_when_it_has_no_test_set_or_no_labels(show):
    assert "There is no test set" in show(course("a dev cc", "a train ci")).inner_text("#verdict")
    assert "No graded answer has a label" in show(course("a ua -c")).inner_text("#verdict")


def test_an_untrained_grader_and_the_note_come_before_any_figure(show):
    page = show(course("a ua cc"), trained=False, note="This course is <model-written>.")
    warning, note = page.locator("#verdict > *").all_inner_texts()[:2]
    assert "little better than a coin" in warning
    assert note == "This course is <model-written>."
    assert "untrained" in page.inner_text("#answers")


def test_filters_combine(show):
    page = show(course("a ua cc", "a ua ic", "b ua ci!", "b ua ic", "b ua -c", "b ua -i!"))
    page.select_option("[name=reason]", "uncertain")
    assert visible_answers(page) == ["text 2", "text 5"]
    page.select_option("[name=reason]", "")
    page.check("[name=disagrees]")
    assert visible_answers(page) == ["text 1", "text 2", "text 3"]
    page.select_option("[name=question]", "b")
    assert visible_answers(page) == ["text 2", "text 3"]
    page.select_option("[name=grade]", "correct")
    assert visible_answers(page) == ["text 3"]
    page.check("[name=review]")
    assert (visible_answers(page), page.inner_text("#shown")) == ([], "No answer on this page matches.")


def test_a_large_run_shows_a_stated_sample_that_keeps_rare_answers(show):
    explained = [attribution("7", "text 7", [1.0, 0.0], [1.0])]
    page = show(course("a ua -c!", *["a ua cc"] * 2999, attributions=explained))
    assert f"Of the 2,999 that need no review, this page holds a sample of {MOST_IN_SAMPLE}" in page.inner_text(
        "#answers"
    )
    assert page.locator(".answer").count() == 1 + MOST_IN_SAMPLE
    assert page.locator(".text").all_text_contents()[:2] == ["text 0", "text 7"]
    page.click("#more")
    assert len(visible_answers(page)) == 40
    page.check("[name=review]")
    assert visible_answers(page) == ["text 0"]


def test_text_shows_as_typed_and_highlights_fall_on_their_words(show):
    text = '🙂 𝛀 V1<V2 <!-- so </script><img src=x> &amp; {{ 7 }} "ok".\n  The bulb is dim.'
    words = [text[span.start : span.end] for span in word_spans(text)]
    scores = [{"bulb": 2.0, "dim": -0.4, "is": None}.get(word, 0.0) for word in words]
    sentence_scores = [float(index) for index, _ in enumerate(sentence_spans(text))]
    answer = {"answer_id": "0", "question_id": '"><b>', "question": text, "references": [text], "answer": text}
    run = run_of(
        answers=[answer | {"human_rationales": [mark(text, "V1<V")]}],
        attributions=[attribution("0", text, scores, sentence_scores)],
    )
    page = show(run, title="</title><b>")
    page.select_option("[name=question]", '"><b>')
    assert visible_answers(page) == [text, text]
    assert (page.title(), page.text_content(".answer h3"), page.locator("b, img").count()) == ("</title><b>", text, 0)
    shaded = {span.text_content(): span.get_attribute("class") for span in page.locator(".text span[title]").all()}
    assert shaded == {"bulb": "correct-4", "is": "unread", "dim": "incorrect-1"}
    assert page.locator("[data-sentence=correct-4]").all_text_contents() == ["The bulb is dim."]
    page.check("#by-sentence")
    colour = "it => getComputedStyle(it).backgroundColor"
    assert page.locator("[data-sentence=correct-4]").evaluate(colour) == page.locator(".legend .correct-4").evaluate(
        colour
    )
    assert page.locator(".text mark").all_text_contents() == ["The bulb is dim.", "V1<V"]


def test_blank_and_very_long_answers_are_shown(show):
    long = "word " * MOST_CHARACTERS
    run = run_of(
        answers=[{"answer_id": "0", "answer": ""}, {"answer_id": "1", "answer": long}],
        attributions=[attribution("0", "", [], []), attribution("1", long, [0.1] * MOST_CHARACTERS, [0.1])],
    )
    page = show(run)
    assert visible_answers(page) == ["", long[:MOST_CHARACTERS]]
    assert f"last {4 * MOST_CHARACTERS:,} characters are not shown" in page.inner_text("#answers")


def test_printing_unfolds_every_table(show):
    page = show(whole_run(8))
    folded = page.locator("details:not([open])")
    assert folded.count() > 0
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert folded.count() == 0


def test_an_answer_shows_the_parts_of_its_reference_that_it_does_not_support(show):
    parts = [{"start": 0, "end": 7, "text": "V1<V2 <", "score": 0.1}, {"start": 8, "end": 9, "text": "x", "score": 0.9}]
    omissions = [{"answer_id": "0", "reference": 0, "parts": parts, "missing": [0]}]
    page = show(course("q test ii", "q test cc", omissions=omissions))
    assert page.locator(".unsupported q").all_text_contents() == ["V1<V2 <"]
