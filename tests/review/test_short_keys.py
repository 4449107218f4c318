import pytest

import asag
from tests.tiny_models import answers_of

LONG = "Insulin, which the pancreas releases after a meal, lowers blood sugar."


@pytest.mark.parametrize(
    ("reference", "answer", "doubted_if"),
    [
        ("Nitrogen", "Oxygen", "passed"),
        ("Transcription", "It is translation", "passed"),
        ("Meiosis", "mitosis or meiosis", "passed"),
        ("Head, thorax and abdomen", "head and thorax", "passed"),
        ("coal, oil or natural gas", "wood", "passed"),
        ("Stickstoff", "Sauerstoff", "passed"),
        ("Nitrogen", "nitrogen.", "failed"),
        ("coal, oil or natural gas", "coal", "failed"),
        (LONG, "It's insulin", "failed"),
        (LONG, "blood sugar", None),
        (LONG, "glucagon", None),
        ("Protons and neutrons", "a neutron and a proton", None),
        ("电子从负极流向正极", "电子由负极出发", None),
        ("Nitrogen", " ", None),
        ("4 l", "4000 ml", None),
    ],
)
@pytest.mark.parametrize(("grade", "chance"), [("passed", 0.99), ("failed", 0.01)])
def test_a_grade_that_a_few_terms_speak_against_goes_to_a_person(reference, answer, doubted_if, grade, chance):
    answers = answers_of(answer, reference=reference, question="What lowers blood sugar?")
    (reasons,) = asag.grade(asag.load_grader(lambda rows: [chance] * len(rows)), answers)["review_reasons"].to_pylist()
    assert ("words-disagree" in reasons) == (grade == doubted_if)
