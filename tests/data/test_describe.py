from asag.data import DataSettings, describe_reading, read_source

HEADER = "id,question_id,split,question,reference,answer,label\n"


def describe(tmp_path, rows):
    (tmp_path / "a.csv").write_text(HEADER + rows)
    return describe_reading(read_source(tmp_path / "a.csv", DataSettings()))


def test_clean_answers_are_counted_without_warnings(tmp_path):
    rows = "a,q1,train,Why?,Heat,it is hot,1\nb,q1,train,Why?,Heat,cold,0\nc,q2,test,How?,Ice,,\n"
    assert describe(tmp_path, rows).splitlines() == [
        "3 answers to 2 questions",
        "Columns filled: answer_id, question_id, split, question, references, answer, label (2)",
        "Words per answer: 0 to 3, median 1; 1 blank",
        "",
        "corpus  split  answers  blank  correct  incorrect  unlabelled",
        "-       train        2      0        1          1           0",
        "-       test         1      1        0          0           1",
        "",
        "question_id  question  answers  blank  correct  incorrect  unlabelled",
        "q1           Why?            2      0        1          1           0",
        "q2           How?            1      1        0          0           1",
    ]


def test_disputed_labels_leaks_and_missing_references_are_warned_of(tmp_path):
    rows = "a,q1,train,Why?,Heat,Hot,1\nb,q1,test,Why?,Heat,hot ,0\nc,q2,test,How?,,hot,1\n"
    assert describe(tmp_path, rows).splitlines()[-3:] == [
        "Warning: the same answer to a question has different labels: 1 case (the answer 'a')",
        "Warning: test answers are also in training: 1 answer (the answer 'b')",
        "Warning: no reference to grade against: 1 question (q2). Give references with --questions",
    ]


def test_a_mistyped_header_is_named_with_the_column_that_it_may_be(tmp_path):
    (tmp_path / "a.csv").write_text("question,refrence,answer,lable,Room,answr\nWhy?,Heat,hot,1,B2,x\n")
    lines = describe_reading(read_source(tmp_path / "a.csv", DataSettings())).splitlines()
    assert "Columns not read: 'refrence', 'lable', 'Room', 'answr'" in lines
    assert [line for line in lines if "--column" in line] == [
        "Warning: if 'refrence' is the reference column, rename it or add --column reference=HEADER",
        "Warning: if 'lable' is the label column, rename it or add --column label=HEADER",
    ]
