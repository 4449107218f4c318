"""Numbers by value, and keys that are not prose."""

import random
from fractions import Fraction

import pyarrow as pa
import pytest

import asag
from asag.review.exact_keys import by_rule
from tests.exam.exams import indifferent


def finding(answer, key, question="How much?"):
    return by_rule({"question": question, "references": [key], "answer": answer})


@pytest.mark.parametrize(
    ("key", "findings"),
    [
        ("9 3/5", {"right": ["9.6", "9,6", "48/5", "9⅗", "x = 9.60", "It is 9.6."], "wrong_number": ["9 1/5", "93/5"]}),
        ("9 3/5", {"unclear": ["not 9.6", "9.6 or 5", "9.59", "less than 9.6", "no idea", "9.6 kg", "9 + 3/5"]}),
        ("4000 ml", {"right": ["4,000 mL", "4 000ml", "four thousand millilitres", "4 litres", "4×10³ cm³", "4e3 ml"]}),
        ("4000 ml", {"wrong_unit": ["4000 l", "4000 g"], "wrong_power": ["40000 ml"], "unclear": ["4000", "4.000 ml"]}),
        (
            "-9.8 m/s² ± 2%",
            {"right": ["−9.81 m/s^2", "-9.7 m/s2"], "wrong_sign": ["9.8 m/s^2"], "wrong_unit": ["-9.8 m/s"]},
        ),
        ("5 mW", {"right": ["0.005 W"], "wrong_unit": ["5 MW"]}),
        ("100 °C", {"right": ["212 °F", "373.15 K", "100 degrees Celsius"], "wrong_number": ["50°C"]}),
        ("CO", {"right": [" CO "], "unclear": ["Co", "carbon monoxide"]}),
        ("0110", {"right": ["0110"], "unclear": ["110"]}),
        ("if a:\n    b()", {"right": ["if a: \r\n    b()\n"], "unclear": ["if a:\nb()"]}),
        ("F = m * a", {"unclear": ["F = m / a"]}),
        ("冰的密度比水小。", {None: ["冰比水轻"]}),
        ("氷は水より軽い。", {None: ["氷は軽い"]}),
        ("The circuit has a gap (at the switch).", {None: ["A gap"]}),
    ],
)
def test_findings(key, findings):
    for expected, answers in findings.items():
        assert {answer: finding(answer, key) for answer in answers} == dict.fromkeys(answers, expected)


def test_the_question_may_name_the_unit_and_copying_it_converts_nothing():
    assert [finding(it, "4000 ml", "Convert 4 l to ml.") for it in ("4000", "4 l", "4 l = 4000 ml")] == [
        "right",
        "unclear",
        "right",
    ]


def test_equal_quantities_are_equal_in_every_spelling_and_others_never():
    draws = random.Random(0)

    def spellings(metres):
        whole, part = divmod(abs(metres), 1)
        sign, mixed = draws.choice("-−") * (metres < 0), f"{whole} {part}" if part else whole
        plain = f"{float(abs(metres)):.4f}"
        numbers = [plain, plain.replace(".", ","), abs(metres), mixed, f"{float(abs(metres)):.8e}"]
        others = [f"{abs(metres) * 100}cm", f"{int(abs(metres) * 1000):,} mm", f"{abs(metres) / 1000} km"]
        return [sign + it for it in (*(f"{it} {draws.choice(['m', 'metres', 'Meters'])}" for it in numbers), *others)]

    for _ in range(60):
        value = Fraction(draws.randint(1, 4000), draws.choice([1, 2, 4, 5])) * draws.choice([1, -1])
        key = draws.choice(spellings(value))
        assert [it for it in spellings(value) if finding(it, key) != "right"] == [], key
        assert [it for it in spellings(value + Fraction(1, 4)) + spellings(-value) if finding(it, key) == "right"] == []


@pytest.mark.parametrize(
    "answer", ["9**9**9**9", "1e999999", "1/0", "5 m^99999999", "9" * 5000, "__import__('os')", "1 " * 140]
)
def test_nothing_is_evaluated(answer):
    assert finding(answer, "5 m") != "right"


PROSE = "The ball does reach 14 m/s at the ground, because gravity pulls it the whole way down."
EXAM = {
    "4000 ml": {"4000 ml": 1, "4 l": 1, "40000 ml": 0, "4000 l": 0},
    PROSE: {PROSE: 1, PROSE.replace("14 m", "14.0 m"): 1}
    | {PROSE.replace(*it): 0 for it in [("14", "41"), ("m/s", "km/s"), ("does", "doesn't")]},
    "s += x": {"s += x": 1, "s -= x": 0, "s = s + x": 1},
}


def test_a_grader_that_passes_everything_gives_no_wrong_grade_without_a_flag():
    rows = [{"reference": key, "answer": text} for key, answers in EXAM.items() for text in answers]
    truth, grader = (
        [it for answers in EXAM.values() for it in answers.values()],
        asag.load_grader(lambda it: [0.9] * len(it)),
    )
    marking = asag.start_marking(grader, answers := asag.read_answers(pa.Table.from_pylist(rows)))
    for row in answers.to_pylist():
        if row["answer"] in EXAM:
            marking.mark(row["answer_id"], "correct")
    for table, name in ((asag.grade(grader, answers), "predicted"), (marking.grades(), "grade")):
        found = [None if it["needs_review"] else int(it[name] == "correct") for it in table.to_pylist()]
        assert found[:6] == truth[:6]
        assert all(it in (None, right) for it, right in zip(found, truth, strict=True))


@pytest.mark.parametrize("slip", [text for text, is_right in EXAM[PROSE].items() if not is_right])
def test_the_mark_of_a_slip_in_a_number_or_a_negation_fails_no_answer_that_lacks_it(slip):
    answers = {"id": list(EXAM[PROSE]), "reference": [PROSE] * len(EXAM[PROSE]), "answer": list(EXAM[PROSE])}
    marking = asag.start_marking(lambda rows: [0.8] * len(rows), answers)
    marking.mark(slip, "incorrect")
    grades = {it["answer_id"]: it["grade"] for it in marking.grades().to_pylist()}
    assert [grades[text] for text, is_right in EXAM[PROSE].items() if is_right] == ["correct", "correct"]


def test_a_mark_that_disagrees_with_a_rule_ends_it_for_that_kind():
    marking = asag.start_marking(
        indifferent, {"id": [*"abc"], "reference": ["5 m"] * 3, "answer": ["5 s", "5 kg", "7 m"]}
    )
    marking.mark("a", 0.5)
    assert marking.grades()["needs_review"].to_pylist() == [False, True, False]


def test_the_questions_table_sets_a_tolerance(tmp_path):
    answers = {"question_id": ["1"], "answer": ["9.7 m"]}
    (tmp_path / "q.csv").write_text("question_id,reference,tolerance\n1,9.8 m,0.1\n")
    assert by_rule(asag.read_answers(answers, questions=tmp_path / "q.csv").to_pylist()[0]) == "right"
    (tmp_path / "q.csv").write_text("question_id,reference,tolerance\n1,It is far,0.1\n")
    with pytest.raises(asag.InputError, match="a tolerance is a number"):
        asag.read_answers(answers, questions=tmp_path / "q.csv")
