"""Writes one quiz as each platform exports it."""

import csv
import html
from typing import NamedTuple


class Asked(NamedTuple):
    text: str
    reference: str
    points: float


class Sitting(NamedTuple):
    """For each question, the answer and its mark."""

    student: int
    given: list[tuple[str, float]]
    attempt: int = 1

    @property
    def email(self):
        return f"s{self.student}@example.org"


def numbered(questions):
    return enumerate(questions, start=1)


def canvas(questions, sittings):
    yield [
        *("name", "id", "sis_id", "section", "section_id", "section_sis_id", "submitted", "attempt"),
        *(cell for n, it in numbered(questions) for cell in (f"{900 + n}: {it.text}", it.points)),
        *("n correct", "n incorrect", "score"),
    ]
    for it in sittings:
        about = [f"Pupil {it.student}", it.student, "", "Lab A", 4, "", "2026-03-01 10:00:00 UTC", it.attempt]
        yield [*about, *(cell for pair in it.given for cell in pair), 0, 0, 0]


def moodle(questions, sittings):
    yield [
        *("Surname", "First name", "Email address", "State", "Started on", "Completed", "Time taken", "Grade/10.00"),
        *(f"{name} {n}" for n, _ in numbered(questions) for name in ("Question", "Response", "Right answer")),
    ]
    for it in sittings:
        about = [
            it.student,
            "Pupil",
            it.email,
            "Finished",
            f"{8 + it.attempt} March 2026  1:03 PM",
            "12 March 2026  1:03 PM",
            "-",
            "-",
        ]
        pairs = zip(questions, it.given, strict=True)
        yield [*about, *(cell for asked, (answer, _) in pairs for cell in (asked.text, answer or "-", "-"))]


def moodle_grades(questions, sittings):
    yield ["Surname", "Email address", "Started on", *(f"Q. {n} /{it.points:.2f}" for n, it in numbered(questions))]
    for it in sittings:
        yield [it.student, it.email, f"{8 + it.attempt} March 2026  1:03 PM", *(mark for _, mark in it.given)]
    yield ["Overall average", "", "", *[0.5] * len(questions)]


def blackboard(questions, sittings):
    names = ("Question ID", "Question", "Answer", "Possible Points", "Auto Score", "Manual Score")
    yield ["Username", "Last Name", "First Name", *(f"{name} {n}" for n, _ in numbered(questions) for name in names)]
    for it in sittings:
        row = [f"s{it.student}", it.student, "Pupil"]
        for (n, asked), (answer, mark) in zip(numbered(questions), it.given, strict=True):
            typed = f"<p>{html.escape(answer)}</p>" if answer else "<Unanswered>"
            row += [f"Question ID {n}", f"<p>{html.escape(asked.text)}</p>", typed, asked.points, "", mark]
        yield row


def gradescope(questions, sittings):
    names = ("Score", "Weight", "Graded?", "Response")
    yield [
        *("First Name", "Last Name", "Student ID", "Email", "Status", "Submission Time"),
        *(f"Question 1.{n} {name}" for n, _ in numbered(questions) for name in names),
    ]
    for it in sittings:
        about = ["Pupil", it.student, f"00{it.student}", it.email, "Graded", f"2026-03-0{it.attempt} 10:00:00 -0700"]
        pairs = zip(questions, it.given, strict=True)
        yield [*about, *(cell for asked, (answer, mark) in pairs for cell in (mark, asked.points, "true", answer))]
    yield ["Pupil", "Absent", "999", "absent@example.org", "Missing", "", *[""] * 4 * len(questions)]


def microsoft_forms(questions, sittings):
    yield [
        *("ID", "Start time", "Completion time", "Email", "Name", "Total points", "Quiz feedback"),
        *(prefix + it.text for it in questions for prefix in ("", "Points - ", "Feedback - ")),
    ]
    for it in sittings:
        about = [1000 * it.attempt + it.student, "3/1/26 9:00", "3/1/26 9:30", it.email, f"Pupil {it.student}", 0, ""]
        yield [*about, *(cell for answer, mark in it.given for cell in (answer, mark, ""))]


def google_forms(questions, sittings):
    suffixes = ("", " [Score]", " [Feedback]")
    yield ["Timestamp", "Username", "Total score", *(it.text + suffix for it in questions for suffix in suffixes)]
    for it in sittings:
        row = [f"2026/03/0{it.attempt} 1:03:05 PM GMT+1", it.email, "0.00 / 10"]
        for asked, (answer, mark) in zip(questions, it.given, strict=True):
            row += [answer, f"{mark:.2f} / {asked.points:g}", ""]
        yield row


def new_quizzes(questions, sittings):
    yield [
        *("Name", "ID", "SISID", "SectionNames", "Submitted", "Attempt"),
        *(cell for it in questions for cell in ("ItemID", "ItemType", it.text, "EarnedPoints", "Status")),
        "OverallScore",
    ]
    for it in sittings:
        row = [f"Pupil {it.student}", it.student, "", "Lab A", "2026-03-01 10:00:00 UTC", it.attempt]
        for n, (answer, mark) in numbered(it.given):
            row += [900 + n, "essay", f"<p>{html.escape(answer)}</p>", mark, "Graded"]
        yield [*row, 0]


def brightspace(questions, sittings):
    yield [
        *("Org Defined ID", "Username", "FirstName", "LastName", "Attempt #", "Attempt Start", "Attempt End"),
        *("Section #", "Q #", "Q Type", "Q Title", "Q Text", "Bonus?", "Answer", "Answer Match", "Score", "Out Of"),
    ]
    for it in sittings:
        about = [it.student, f"s{it.student}", "Pupil", it.student, it.attempt, "3/1/2026 9:00", "3/1/2026 9:30", ""]
        for (n, asked), (answer, mark) in zip(numbered(questions), it.given, strict=True):
            yield [*about, n, "WR", "", asked.text, False, f"<p>{html.escape(answer)}</p>", "", mark, asked.points]


LAYOUTS = [canvas, new_quizzes, moodle, blackboard, brightspace, gradescope, microsoft_forms, google_forms]


def save(path, rows, encoding="utf-8", delimiter=","):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def save_export(folder, layout, questions, sittings):
    """The export, and the settings that read it with its references and its marks."""
    name, *form = ("export.xls", "utf-16", "\t") if layout is blackboard else ("export.csv",)
    ids = [f"1.{n}" if layout is gradescope else "" for n, _ in numbered(questions)]
    table = [
        ["question_id", "question", "reference", "points"],
        *([n, *it] for n, it in zip(ids, questions, strict=True)),
    ]
    marks = str(save(folder / "marks.csv", moodle_grades(questions, sittings))) if layout is moodle else True
    settings = {"questions": str(save(folder / "questions.csv", table)), "marks": marks}
    return save(folder / name, layout(questions, sittings), *form), settings
