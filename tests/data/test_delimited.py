import pytest

from asag.errors import InputError

CLEAN = 'question,answer,score,max_score\nWhy?,"Café, ""au lait""\nor not",1.5,2\nWhy?,007,0,2\n'
SAVED_ANOTHER_WAY = {
    "clean": CLEAN,
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "title": "Quiz 3, spring\n\n" + CLEAN,
    "separator hint": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("2\nWhy", "2\n\n,,,\nWhy") + "\n\n",
    "repeated header": CLEAN.replace("2\nWhy", "2\nquestion,answer,score,max_score\nWhy"),
    "other headers": CLEAN.replace("question,answer,score,max_score", " PROMPT ,Student Answer,Points,Out-of"),
    "trailing separators": CLEAN.replace("2\n", "2,\n"),
    "semicolons": 'question;answer;score;max_score\r\nWhy?;"Café, ""au lait""\nor not";1,5;2\r\nWhy?;007;0;2',
    "tabs": 'question\tanswer\tscore\nWhy?\t"Café, ""au lait""\nor not"\t1.50 / 2\nWhy?\t007\t0/2\n',
    "spaces": 'question, answer, score, max_score\nWhy?, "Café, ""au lait""\nor not", １．５, 2\nWhy?, 007, 0, 2\n',
}


@pytest.mark.parametrize("way", SAVED_ANOTHER_WAY)
def test_the_way_a_file_was_saved_does_not_change_its_answers(read_file, way):
    rows = read_file(SAVED_ANOTHER_WAY[way])
    assert [(row["question"], row["answer"], row["score"], row["max_score"], row["label"]) for row in rows] == [
        ("Why?", 'Café, "au lait"\nor not', 1.5, 2, "correct"),
        ("Why?", "007", 0, 2, "incorrect"),
    ]


@pytest.mark.parametrize("answer", ["NA", "None", "null", "0", "nan", "TRUE", "1.50", "  spaced  ", "", "✅µ℃№ \x1b"])
def test_an_answer_stays_as_typed(read_file, answer):
    assert read_file(f"question,answer\nWhy?,{answer}\n")[0]["answer"] == answer


def test_ids_that_are_equal_as_numbers_stay_apart(read_file):
    assert [row["answer_id"] for row in read_file("id,question,answer\n007,Q,a\n7,Q,b\n")] == ["007", "7"]


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.jsonl"])
@pytest.mark.parametrize(
    ("answer", "encoding"), [("Café’s", "cp1252"), ("Тепло", "cp1251"), ("Warm", "utf-16-le"), ("Café", "mac-roman")]
)
def test_a_file_that_is_not_utf_8_is_refused_until_its_encoding_is_named(read_file, name, answer, encoding):
    row = f'{{"question": "Why?", "answer": "{answer}"}}'
    content = {"a.csv": f"question,answer\nWhy?,{answer}\n", "a.json": f"[{row}]", "a.jsonl": row}[name].encode(
        encoding
    )
    for given in (None, "klingon"):
        with pytest.raises(InputError, match="--encoding"):
            read_file(content, name, encoding=given)
    assert read_file(content, name, encoding=encoding)[0]["answer"] == answer


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_outranks_an_encoding_that_was_named_for_another_file(read_file, encoding):
    assert read_file(f"\ufeff{CLEAN}".encode(encoding), encoding="cp1252") == read_file(CLEAN)


def test_chosen_columns_settle_foreign_and_ambiguous_headers(read_file):
    content = "Frage,Answer,Student answer\nWarum?,the key,the attempt\n"
    with pytest.raises(InputError, match="--column answer=HEADER"):
        read_file(content)
    [row] = read_file(content, columns={"question": "frage", "reference": "Answer"})
    assert (row["question"], row["references"], row["answer"]) == ("Warum?", ["the key"], "the attempt")


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"anser": "answer"}, "Did you mean 'answer'"), ({"answer": "Text"}, "answer=Text must match one header")],
)
def test_a_mistyped_column_choice_is_refused(read_file, columns, message):
    with pytest.raises(InputError, match=message):
        read_file("question,answer\nQ,a\n", columns=columns)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no answers"),
        ("question,answer\n", "holds no answers"),
        ("Frage,Antwort,Note\nQ,a,correct\n", "no 'answer' column among 'Frage', 'Antwort', 'Note'"),
        ("answer,label\na,correct\n", "no 'reference' or 'question' column"),
        ("question,answer,answer\nQ,a,b\n", "could each be the 'answer' column"),
        ("question,answer\nQ,a\nQ,hot, then cold\n", "row 3: expected 2 cells but found 3, in 'Q,hot, then cold'"),
        ("question,answer\nQ,hot, then cold\n", "row 2: expected 2 cells but found 3"),
        ("question,answer,label\nQ,a,1\nQ,b\n", "row 3: expected 3 cells but found 2"),
        ('question,answer\nQ,"open\nQ,b\n', 'row 2: a quote is not closed.*Q,"open'),
        ('question,answer\nQ,"open\nQ,"b"\n', "row 2: a quote is not closed"),
        ('question,answer,label\nQ,"a\nb",1\n\nQ,c,maybe\n', r"row 4 \(line 5\): unknown label 'maybe'"),
        ("id,question,answer\n1,Q,a\n1,Q,b\n", "row 3: duplicate answer_id '1', first used at .*row 2"),
        ("question,answer\nQ,a\n,b\n", "row 3: the answer 'b' has neither a question nor a reference"),
        ("question,answer\nQ,a\0b\n", "line 2: a NUL character"),
        pytest.param("question,answer\nQ," + "a" * 100_001, "row 2: .*limit of 100,000", id="long answer"),
        pytest.param("question,answer\nQ," + "a" * 2_000_001, "row 2: .*limit of (2,000|100),000", id="long cell"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_place(read_file, content, message):
    with pytest.raises(InputError, match=rf"answers\.csv.*{message}"):
        read_file(content)


def test_a_question_is_one_however_its_accents_are_stored(read_file):
    first, second = read_file("question,answer\nCaf\u00e9?,a\nCafe\u0301?,b\n")
    assert first["question_id"] == second["question_id"]


@pytest.mark.parametrize(
    "answers", [['"Hot" air rises', "b"], ['"open', "b", 'six inches, or 6"'], ['"open', "b"], ['He said "so"', "b"]]
)
def test_a_quote_in_tab_separated_text_without_quoting_joins_no_rows(read_file, answers):
    content = "question\tanswer\n" + "".join(f"Why?\t{answer}\n" for answer in answers)
    assert [row["answer"] for row in read_file(content, "a.tsv")] == answers


def test_a_cell_with_a_pasted_picture_is_read(read_file):
    content = f"question,answer\nWhy?,<p>So <img src='data:image/png;base64,{'A' * 300_000}'></p>\n".replace(
        "64,", "64;"
    )
    with pytest.raises(InputError, match=r"data\.html=true"):
        read_file(content)
    assert read_file(content, html=True)[0]["answer"] == "So [image]"
