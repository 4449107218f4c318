"""Made-up exams on which a grade hangs on a detail: right and wrong answers stand in the same sentences."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from asag.tables import CORRECT, INCORRECT, Row


class Question(NamedTuple):
    """An answer is one of the `frames` around one of the `right` or the `wrong` details. The first is the key."""

    text: str
    right: Sequence[str]
    wrong: Sequence[str]
    frames: Sequence[str]


# The second is rare enough to go unnoticed, and is yet more than 5% of the whole exam.
_SHARES_WRONG = (0.4, 0.14)
_STATEMENTS = [
    f"{start}{middle}{{}}{end}"
    for start in ("", "I think ", "From the lecture, ", "After working it out, ", "As far as I know ")
    for middle in ("", "it is ", "the answer is ", "we get ")
    for end in ("", ".", ", I believe", " in this case")
]
_CLAIMS = [
    f"{start}{{}}{end}"
    for start in ("", "I think ", "In this case ", "As we saw in class, ", "After a while ", "Clearly ")
    for end in ("", ".", " in the experiment", " as long as nothing else changes", ", as the diagram shows", " there")
]
_FUNCTIONS = [
    f"def {name}(xs):\n{note}    s = 0\n    for x in xs:\n{{}}{end}"
    for name in ("total", "add_up", "sum_list", "my_sum", "f", "summe", "accumulate")
    for note in ("", "    # start at zero\n", "    # add them all\n")
    for end in ("", "\nprint('done')")
]
_UPLOADS = [f"[image.png] (https://lms.example.edu/files/{number}/preview)" for number in range(500, 900)]

_CASE = [
    Question("Give the formula of carbon monoxide.", ["CO"], ["Co", "co"], _STATEMENTS),
    Question("Give the genotype of a carrier.", ["Aa", "aA"], ["aa", "AA"], _STATEMENTS),
]
_NEGATIONS = [
    Question(
        "What does the current do when the switch opens?",
        ["the current does stop flowing", "the current stops flowing"],
        ["the current does not stop flowing", "the current never stops flowing"],
        _CLAIMS,
    ),
    Question(
        "What happens to the mass when ice melts?",
        ["the mass of the water does not change", "the mass of the water doesn't change"],
        ["the mass of the water does change", "the mass of the water does not stay"],
        _CLAIMS,
    ),
]
TRICKS = {
    "case": _CASE,
    "signs": [
        Question("Solve x + 5 = 0.", ["-5", "x = -5"], ["5", "x = 5", "+5"], _STATEMENTS),
        Question("Where is the root of x defined?", ["x >= 0", "[0, inf)"], ["x <= 0", "(0, inf)"], _STATEMENTS),
    ],
    "units": [
        Question("What power does the station give?", ["5 MW", "5000 kW"], ["5 mW", "5000 W"], _STATEMENTS),
        Question("Convert 4 l to ml.", ["4000 ml", "4,000 mL"], ["400 ml", "4000 l", "4.000 Ml"], _STATEMENTS),
    ],
    "code": [
        Question(
            "Write a Python function that sums a list.",
            ["        s += x\n    return s", "        s = s + x\n    return s"],
            ["        s += x\n        return s", "        s = x\n    return s", "        s += x\n    return 's'"],
            _FUNCTIONS,
        ),
        Question("Which test tells whether a equals b?", ["a == b", "b == a"], ["a = b", "a != b"], _STATEMENTS),
    ],
    "negations": _NEGATIONS,
    # Whether an upload is right is in the picture, so its text says nothing.
    "pictures": [
        Question("Draw the forces on the block.", ["[image]", *_UPLOADS[::2]], ["[image]", *_UPLOADS[1::2]], ["{}"]),
        Question(
            "Sketch or describe the circuit.",
            ["the bulbs are in series", "see my drawing [image]"],
            ["the bulbs are in parallel", "see my drawing [image]"],
            _CLAIMS,
        ),
    ],
}


def tricky_exam(questions: Sequence[Question], students: int) -> list[Row]:
    """Each student answers each question."""
    draws, rows = random.Random(0), []
    for number, (question, share_wrong) in enumerate(zip(questions, _SHARES_WRONG, strict=True)):
        for student in range(students):
            is_right = draws.random() >= share_wrong
            answer = draws.choice(question.frames).format(draws.choice(question.right if is_right else question.wrong))
            rows.append(
                {"answer_id": f"q{number}-s{student}", "question_id": f"q{number}", "student_id": f"s{student}"}
                | {"question": question.text, "references": [question.frames[0].format(question.right[0])]}
                | {"answer": answer, "label": CORRECT if is_right else INCORRECT}
            )
    return rows


def with_first_key_reversed(rows: Sequence[Row]) -> list[Row]:
    """What was right for the first question is wrong, and the other way round."""
    other = {CORRECT: INCORRECT, INCORRECT: CORRECT}
    reference = next(row["answer"] for row in rows if row["label"] == INCORRECT)
    return [
        row | {"references": [reference], "label": other[row["label"]]} if row["question_id"] == "q0" else row
        for row in rows
    ]
