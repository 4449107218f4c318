"""What is particular to each platform's export."""

import csv
import io
import json

import pytest

from asag.data import DataSettings, limits, read_source
from asag.errors import InputError
from tests.data import layouts
from tests.data.layouts import Asked, Sitting, save

MOODLE = ["Last name", "First name", "Email address", "Status", "Started", "Completed", "Duration", "Grade/4.00"]
KIM = ["Kim", "Jo", "jo@example.org", "Finished", "4 May 2026 9:00", "4 May 2026 9:20", "20 mins", "-"]


@pytest.fixture
def read(tmp_path):
    def read_rows(*rows, **settings):
        return read_source(save(tmp_path / "export.csv", rows), DataSettings(**settings))

    return read_rows


def columns(reading, *names):
    return [tuple(row.values()) for row in reading.answers.select(names).to_pylist()]


def notes(reading):
    return "\n".join(reading.findings.notes)


def only_answer(read, layout, typed):
    [(answer,)] = columns(read(*layout([Asked("Why?", "", 1)], [Sitting(1, [(typed, 0)])])), "answer")
    return answer


def test_moodles_questions_may_be_numbered_in_any_way_in_both_reports(read, tmp_path):
    numbers = ["11", "1.1", "2b", "C"]
    grades = [MOODLE + [f"Q. {it} /2.00" for it in numbers], [*KIM, 0, 1, 2, "Requires grading"]]
    reading = read(
        MOODLE + [f"{name} {it}" for it in numbers for name in ("Question", "Response")],
        KIM + [f"{name} {it}" for it in numbers for name in ("asks", "says")],
        marks=str(save(tmp_path / "grades.csv", grades)),
    )
    assert columns(reading, "question_id", "question", "answer", "score") == [
        (it, f"asks {it}", f"says {it}", score) for it, score in zip(numbers, [0, 1, 2, None], strict=True)
    ]


def test_moodles_json_download_is_read(read_file):
    attempt = {"lastname": "Kim", "emailaddress": "jo@example.org", "question2a": "Why?", "response2a": "So."}
    [row] = read_file(json.dumps([[attempt | {"rightanswer2a": "Thus."}]]), "export.json")
    assert [row[name] for name in ("student_id", "question", "references", "answer")] == [
        *("jo@example.org", "Why?", ["Thus."], "So.")
    ]


@pytest.mark.parametrize("layout", [layouts.moodle, layouts.canvas, layouts.gradescope, layouts.google_forms])
@pytest.mark.parametrize("typed", ["<hr>", "<p>Use <em>this</em></p>", "Write &amp; for it", "a[i] (b/2)", "{1: 2}"])
def test_an_answer_stays_as_typed_where_the_platform_exports_text(read, layout, typed):
    assert only_answer(read, layout, typed) == typed


@pytest.mark.parametrize(
    ("layout", "exported", "written"),
    [
        (layouts.canvas, r"So [LaTeX: x\in[0,1]] (/equation_images/x%255C?scale=1).", r"So x\in[0,1]."),
        (layouts.canvas, r"[LaTeX: x\in[0,1)] (/equation_images/x(1))", r"x\in[0,1)"),
        (layouts.canvas, "[cell.png] (https://lms.test/users/2/files/5/preview?verifier=k)", "[image: cell.png]"),
        (layouts.canvas, "https://lms.test/users/2/files/5/preview?verifier=k", "[image]"),
        (layouts.canvas, "[essay] (https://lms.test/files/5?verifier=k&wrap=1)", "[attachment: essay]"),
        (layouts.canvas, "[[A bee] (https://a.test/b.jpg)] (https://a.test/b)", "[image: A bee]"),
        (layouts.canvas, "As [Ohm] (https://a.test/Ohm_(law)) found", "As Ohm found"),
        (layouts.canvas, "See https://a.test/ohm", "See https://a.test/ohm"),
        (layouts.canvas, "-----\nCause\n-----\n\nHeat", "Cause\n\nHeat"),
        (layouts.canvas, f"So [x] (data:image/png;base64,{'A' * 150_000})", "So [image: x]"),
        (
            layouts.moodle,
            "Heat.Attachments: a.pdf (1.2 MB), b c.png (90 bytes)",
            "Heat. [attachment: a.pdf (1.2 MB), b c.png (90 bytes)]",
        ),
        (
            layouts.gradescope,
            r'{"0"=>"a \"=>\" nil\n\#{b}\\e", "1"=>nil, "2" => "\u00E9\u{1F600}"}',
            'a "=>" nil\n#{b}\\e\né😀',
        ),
        (layouts.gradescope, '{"0"=>["Red", "Blue"], "1"=>[{"text_file_id"=>7}]}', "Red\nBlue\n[attachment]"),
        (layouts.gradescope, "{}", ""),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else None,
)
def test_only_what_the_student_wrote_is_kept(read, layout, exported, written):
    assert only_answer(read, layout, exported) == written


def test_only_an_absent_students_row_may_end_early(read):
    header, *rows, absent = layouts.gradescope([Asked("", "", 2)], [Sitting(1, [("So", 2)])])
    reading = read(header, absent[:5], *rows)
    assert columns(reading, "student_id", "answer") == [("001", "So")]
    assert "no submission: 1 row" in notes(reading)
    with pytest.raises(InputError, match="row 2: expected 10 cells but found 8"):
        read(header, rows[0][:8])


def test_an_anonymous_survey_keeps_every_row_even_two_that_are_alike(read):
    row = ["Lab", "3", "2026-05-04 09:00:00 UTC", "So", 1]
    reading = read(["section", "section_id", "submitted", "7: Why?", 1], row, row)
    assert len(set(columns(reading, "student_id"))) == 2


def test_a_bonus_counts_as_full_marks_and_is_named(read):
    reading = read(["name", "id", "12: Why?", 2], ["A", 1, "So", 3], ["B", 2, "No", 0], marks=True)
    assert columns(reading, "score", "label") == [(2, "correct"), (0, "incorrect")]
    assert "row 2, question 12 (3 of 2)" in notes(reading)


def test_new_quizzes_hold_html_in_essays_alone_and_no_mark_until_graded(read):
    block = ["ItemID", "ItemType", "Why?", "EarnedPoints", "Status"]
    reading = read(
        ["Name", "ID", "Attempt", *block, *block[:2], "Which tag?", *block[3:]],
        ["Jo", 5, 1, 31, "essay", "<p>x<sup>2</sup></p>", 0, "Not Graded", 32, "rich-fill-blank", "<br>", 1, "Graded"],
        ["Al", 6, 1, *[""] * 5, 32, "rich-fill-blank", "", 0, "Not Attempted"],
        marks=True,
    )
    assert columns(reading, "student_id", "question_id", "answer", "score") == [
        *(("5", "31", "x^2", None), ("5", "32", "<br>", 1), ("6", "32", "", 0))
    ]


def test_brightspace_joins_the_rows_of_a_questions_options_and_blanks(read):
    parts = [
        (1, "M-S", "Which are metals?", "Iron", "Checked", 1),
        (1, "M-S", "Which are metals?", "Neon", "UnChecked", 1),
        (1, "M-S", "Which are metals?", "Zinc", "Checked", 1),
        (2, "FIB", "__ and __", "Answer for blank # 1", "salt", 2),
        (2, "FIB", "__ and __", "Answer for blank # 2", "water", 2),
        (3, "WR", "<p>Why?</p>", "<p>It is &lt; 1</p>", "", 0),
    ]
    reading = read(
        ["Username", "Attempt #", "Q #", "Q Type", "Q Text", "Answer", "Answer Match", "Score", "Out Of"],
        *(["jo", 1, *part, 2] for part in parts),
        marks=True,
    )
    assert columns(reading, "question", "answer", "score") == [
        *(("Which are metals?", "Iron\nZinc", 1), ("__ and __", "salt\nwater", 2), ("Why?", "It is < 1", 0))
    ]


def test_a_row_of_brightspaces_that_is_of_no_attempt_is_refused(read):
    header = ["Username", "Attempt #", "Q Type", "Q Text", "Answer", "Answer Match"]
    with pytest.raises(InputError, match="row 3: `Attempt #` is empty"):
        read(header, ["jo", 1, "WR", "Why?", "So", ""], ["jo", "", "WR", "How?", "Thus", ""])


@pytest.mark.parametrize("header_rows", [2, 3])
def test_qualtrics_reads_its_questions_and_says_what_else_it_found(read, header_rows):
    ids = ["startDate", "endDate", "status", "_recordId", "QID1_TEXT", "QID2_TEXT", "condition"]
    headers = [
        ["StartDate", "EndDate", "Status", "ResponseId", "Q1", "Q2", "condition"],
        ["Start Date", "End Date", "Response Type", "Response ID", "Your student number", "Why?", "condition"],
        [json.dumps({"ImportId": it}) for it in ids],
    ]
    times = ["2026-05-04 09:00:00"] * 2
    rows = [[*times, "Survey Preview", "R_a", "0", "try", "A"], [*times, "IP Address", "R_b", "007", "So", "B"]]
    reading = read(*headers[:header_rows], *rows)
    assert columns(reading, "student_id", "question_id", "question", "answer") == [("007", "Q2", "Why?", "So")]
    assert all(told in notes(reading) for told in ("'condition'", "'Your student number'", "preview"))


def test_a_qualtrics_question_may_be_tagged_like_a_column_of_its_own(read):
    tags, ids = ["Q_osmosis", "Location of DNA", "SC1"], ["QID1_TEXT", "QID2_TEXT", "SC_9x"]
    reading = read(
        ["StartDate", "EndDate", "ResponseId", *tags],
        ["Start Date", "End Date", "Response ID", "Why?", "Where?", "Score"],
        [json.dumps({"ImportId": it}) for it in ("startDate", "endDate", "_recordId", *ids)],
        [*["2026-05-04 09:00:00"] * 2, "R_a", "So", "Here", "3"],
    )
    assert columns(reading, "question", "answer") == [("Why?", "So"), ("Where?", "Here")]
    assert "'SC1'" in notes(reading)


def test_a_table_that_only_begins_with_a_time_is_no_form(read):
    with pytest.raises(InputError, match="--column"):
        read(["submitted_at", "student", "Prompt shown", "What they wrote"], ["2026-05-04 09:00", "s1", "Why?", "So"])


def test_a_forms_questions_about_the_student_name_the_student(read):
    about = {"Name (first and last)": "Jo Kim", "Please enter your student ID number:": "0042", "Name2": "Jo"}
    asked = {"Name the gas": "Neon", "What is the number?": "7", "Answer": "So"}
    reading = read(["Timestamp", *about, *asked], ["2026-05-04 09:00", *about.values(), *asked.values()])
    assert columns(reading, "student_id", "question", "answer") == [("0042", *pair) for pair in asked.items()]
    assert reading.students["name"].to_pylist() == ["Jo Kim"]
    assert "'Name2'" in notes(reading)


def test_a_table_that_begins_with_a_timestamp_is_still_a_table(read):
    reading = read(["Timestamp", "Question", "Answer"], ["2026-05-04 09:00", "Why?", "So"])
    assert columns(reading, "question", "answer") == [("Why?", "So")]


@pytest.mark.parametrize(
    "rows",
    [
        [["Email address", "Response 1", "Why does it rain?"], ["a@b", "So", "Clouds"]],
        [["name", "id", "12: Why?", 2, "Why does it rain?", 1], ["A", 1, "So", 0, "Clouds", 0]],
        [["question", "answer", "Why does it rain?"], ["Why?", "So", "Clouds"]],
    ],
)
def test_a_column_that_looks_like_a_question_and_is_not_read_is_named(read, rows):
    assert "were not read: 'Why does it rain?'." in notes(read(*rows))


QUESTIONS = [Asked("Why?", "", 2), Asked("How?", "", 2)]
SITTINGS = [
    Sitting(1, [("late", 2), ("b", 0)], attempt=2),
    Sitting(1, [("early", 0), ("a", 0)]),
    Sitting(2, [("c", 1)] * 2),
]
IN_SPANISH = {
    layouts.canvas: {"name": "nombre", "section": "sección", "submitted": "enviado", "attempt": "intento"},
    layouts.moodle: {
        **{"Surname": "Apellido(s)", "First name": "Nombre", "Email address": "Dirección de correo", "State": "Estado"},
        **{"Started on": "Comenzado el", "Completed": "Finalizado", "Time taken": "Tiempo", "Grade/": "Calificación/"},
        **{"Question": "Pregunta", "Response": "Respuesta", "Right answer": "Respuesta correcta"},
        **{"Finished": "Finalizado", " March ": " de marzo de ", "1:03 PM": "13:03"},
    },
    layouts.microsoft_forms: {
        **{"Start time": "Hora de inicio", "Completion time": "Hora de finalización", "Email": "Correo"},
        **{"Name": "Nombre", "Total points": "Total de puntos", "Quiz feedback": "Comentarios del cuestionario"},
        **{"Points -": "Puntos -", "Feedback -": "Comentarios -"},
    },
    layouts.google_forms: {
        **{"Timestamp": "Marca temporal", "Username": "Nombre de usuario", "Total score": "Puntuación total"},
        **{"[Score]": "[Puntuación]", "[Feedback]": "[Comentarios]"},
    },
    layouts.blackboard: {
        **{"Username": "Nombre de usuario", "Last Name": "Apellidos", "First Name": "Nombre"},
        **{"Question ID": "ID de pregunta", "Question": "Pregunta", "Answer": "Respuesta"},
        **{"Possible Points": "Puntos posibles", "Auto Score": "Puntuación automática", "Manual Score": "Manual"},
    },
}


@pytest.mark.parametrize("layout", IN_SPANISH)
def test_a_translated_export_gives_what_the_english_one_does(read, layout):
    english = io.StringIO()
    csv.writer(english).writerows(layout(QUESTIONS, SITTINGS))
    spanish = english.getvalue()
    for word, translation in IN_SPANISH[layout].items():
        spanish = spanish.replace(word, translation)
    original, translated = (
        read(*csv.reader(io.StringIO(text)), marks=layout is not layouts.moodle, max_score=2)
        for text in (english.getvalue(), spanish)
    )
    assert (translated.answers, translated.students) == (original.answers, original.students)
    assert "in another language" in notes(translated)
    assert "in another language" not in notes(original)


@pytest.mark.parametrize(
    ("headers", "question", "references"),
    [(["Vraag 1", "Antwoord 1"], "first", []), (["Antwoord 1", "Juist antwoord 1"], None, ["second"])],
)
def test_two_translated_columns_of_moodles_three_are_told_apart(read, headers, question, references):
    own = ["Achternaam", "Voornaam", "E-mail", "Status", "Gestart", "Voltooid", "Duur", "Cijfer/4,00"]
    assert columns(read(own + headers, [*KIM, "first", "second"]), "question", "references") == [(question, references)]


def test_an_export_past_the_limit_is_refused_before_its_rows_are_read(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ANSWERS", 3)
    with pytest.raises(InputError, match="4 answers, past the limit of 3"):
        read(["Email address", "Response 1", "Response 2"], *[["", "no student", "is named"]] * 2)
