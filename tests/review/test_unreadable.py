import pytest

import asag
from asag.exam.stored import StoredMarking
from asag.progress import Progress
from asag.runs.folder import RunFolder
from tests.data.layouts import save

UNREADABLE = [
    *("[image]", "Please see my answer: [image: graph]", "[attachment: a.pdf (2 KB)]", "[IMG_0042.jpeg]"),
    *("Attachments: my essay.docx (12.5 KB), b.py (90 bytes)", "Anhänge: a.pdf (3,1 MB)", "answer sheet 2.pdf"),
    *("冰的密度比水小", "Лёд легче воды"),
    *("the water is hot [image]", '<img src="data:image/png;base64,AAAA">'),
]
READABLE = ["an <img> tag", "[1, 2]", "it is the image", "the sun is hot, as it says in notes.pdf", ""]
ROWS = [["question", "reference", "answer"], *(["Why?", "the sun is hot", it] for it in UNREADABLE + READABLE)]


@pytest.fixture
def answers(tmp_path):
    return save(tmp_path / "a.csv", ROWS)


def test_grading_sends_what_the_grader_cannot_read_to_review(tiny_model, answers):
    grades = asag.grade(asag.load_grader(tiny_model()), asag.read_answers(answers)).to_pylist()
    found = [row["needs_review"] and "unreadable" in row["review_reasons"] for row in grades]
    assert found == [True] * len(UNREADABLE) + [False] * len(READABLE)


@pytest.mark.usefixtures("without_ray")
def test_a_marking_gives_the_same_reason_also_when_it_is_opened_again(cli, tiny_model, answers, tmp_path):
    assert cli("grade", answers, "--model", tiny_model(), "--out", tmp_path / "run").status == 0
    for _ in range(2):
        stored = StoredMarking(RunFolder(tmp_path / "run"), {}, Progress())
        learned = [
            row for row in stored.marking.outlook.learned().to_pylist() if "unreadable" in (row["review_reasons"] or ())
        ]
        assert {stored.standings.answers[row["key"]]["answer"] for row in learned if row["needs_review"]} == set(
            UNREADABLE
        )
