"""Calibration answers stay apart from all that shapes a grader, over several trainings too."""

from collections import Counter, defaultdict

import pyarrow as pa

import asag
from asag.training.role_record import recall_roles, remember_roles
from asag.training.roles import assign_roles
from asag.training.settings import TrainSettings


def exam(answers_each, **columns):
    rows = [
        {"question": f"q{question}", "answer": f"a{number}", "label": ["correct", "incorrect"][number % 2]} | columns
        for question in range(50)
        for number in range(answers_each)
    ]
    return asag.read_answers(pa.Table.from_pylist(rows))


def with_roles(answers, roles):
    return roles.join(answers.select(["answer_id", "question", "answer"]), "answer_id").to_pylist()


def held_out(answers, roles):
    """The questions that are held out whole, and the roles of the other answers."""
    by_question = defaultdict(list)
    for row in with_roles(answers, roles):
        by_question[row["question"]].append(row["role"])
    whole = {question for question, held in by_question.items() if set(held) == {"calibration"}}
    return whole, Counter(role for question, held in by_question.items() if question not in whole for role in held)


def test_a_tenth_of_the_questions_and_of_the_other_answers_calibrate():
    whole, others = held_out(exam(20), assign_roles(exam(20), TrainSettings()))
    assert (len(whole), others["dev"], others["calibration"]) == (5, 90, 81)


def test_more_answers_add_to_the_calibration_and_leave_held_out_questions_unseen():
    first = assign_roles(exam(20), TrainSettings())
    whole, others = held_out(exam(40), assign_roles(exam(40), TrainSettings(), earlier=first))
    assert (whole, others["calibration"]) == (held_out(exam(20), first)[0], 81 + 90)


def test_an_answer_that_trained_the_model_cannot_calibrate_it_under_a_new_id(tmp_path):
    old, renamed = exam(20), exam(20, split="calibration")
    first = assign_roles(old, TrainSettings())
    remember_roles(tmp_path, old, first, earlier=tmp_path)
    assert not len(recall_roles(tmp_path, renamed))
    second = assign_roles(renamed, TrainSettings(), recall_roles(tmp_path, renamed, despite_new_ids=True))
    before, after = (
        {(row["question"], row["answer"]): row["role"] for row in with_roles(*pair)}
        for pair in ((old, first), (renamed, second))
    )
    assert after == before
