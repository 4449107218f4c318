import numpy as np
import pyarrow as pa
import pytest

import asag
from asag.exam import exam
from asag.exam.gradebook.marks import typed_mark
from asag.scale import Scale
from asag.tables import FINAL_GRADES
from tests.exam.exams import finish, indifferent, label_of, made_up_exam
from tests.tiny_models import answers_of


def column(marking, name):
    grades = marking.grades()
    return dict(zip(grades["answer_id"].to_pylist(), grades[name].to_pylist(), strict=True))


def test_a_part_of_the_marks_teaches_the_rest_and_a_smaller_error_takes_more():
    answers, credits = made_up_exam(300)
    marking = asag.start_marking(indifferent, answers)
    assert marking.next() == marking.next()
    asked = finish(marking, lambda name: label_of(credits[name]))
    assert len(set(asked)) == len(asked) < 120
    assert column(marking, "grade") == {name: label_of(credit) for name, credit in credits.items()}
    grades, progress = marking.grades(), marking.progress()
    assert (grades.schema, grades["answer_id"]) == (FINAL_GRADES, answers["answer_id"])
    assert grades["graded_by"].to_pylist().count("correction") == progress["marked"] >= len(asked)
    assert (progress["finished"], progress["marks_left"], progress["to_review"]) == (True, 0, 0)
    assert progress["error_low"] <= progress["error"] <= progress["error_high"] <= progress["bound"] <= 0.05
    marking.max_error = 0.02
    assert finish(marking, lambda name: label_of(credits[name]))
    assert marking.progress()["bound"] <= 0.02


def test_points_are_those_that_the_person_gives():
    answers, credits = made_up_exam()
    marking = asag.start_marking(indifferent, answers)
    points = {0.0: 0, 0.5: "2,5", 1.0: "4/4"}
    assert len(finish(marking, lambda name: points[credits[name]])) < 120
    assert column(marking, "points") == {name: {0: 0, 0.5: 2.5, 1: 4}[credit] for name, credit in credits.items()}


def test_without_a_proof_it_stops_at_the_estimate_and_claims_no_bound():
    answers, credits = made_up_exam()
    proven, estimated = (asag.start_marking(indifferent, answers, 0.1, confidence) for confidence in (0.99, None))
    marks = [len(finish(marking, lambda name: label_of(credits[name]))) for marking in (estimated, proven)]
    assert marks[0] < marks[1]
    assert (estimated.progress()["bound"], estimated.progress()["error"] <= 0.1) == (None, True)


def test_a_changed_mark_leaves_the_grades_as_if_it_had_never_been_given():
    answers, credits = made_up_exam(30)
    direct, roundabout = (asag.start_marking(indifferent, answers) for _ in range(2))
    first, *others = list(credits)[:12]
    roundabout.mark(first, 1.25)
    for marking in (direct, roundabout):
        for name in [*others, first]:
            marking.mark(name, 4 * credits[name])
    assert direct.adapted.learner.grades == roundabout.adapted.learner.grades
    assert roundabout.outlook.doubts == pytest.approx(direct.outlook.doubts, abs=1e-4)


def test_the_learner_is_the_gaussian_process_that_a_textbook_gives():
    answers, credits = made_up_exam(20)
    marking = asag.start_marking(indifferent, answers)
    for name in list(credits)[:15]:
        marking.mark(name, label_of(credits[name]))
    learner, likeness = marking.adapted.learner, marking.adapted.likeness
    marked, passes = [group for group, _ in learner.marks], [grade.credit for _, grade in learner.marks]
    kernel = likeness.between(marked, likeness.own)
    weights = np.linalg.solve(kernel[:, marked] + np.eye(len(marked)), kernel)
    assert learner.beliefs[:, 1] == pytest.approx(0.5 + np.subtract(passes, 0.5) @ weights, abs=1e-4)
    assert learner.weights(np.arange(kernel.shape[1])) == pytest.approx(weights, abs=1e-4)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("The bulb is broken.", " The bulb is broken.\n", True),
        ("caf\u00e9", "cafe\u0301", True),
        *[(first, second, False) for first, second in [("CO", "Co"), ("5 MW", "5 mW"), ("no table", "notable")]],
        *[(first, second, False) for first, second in [("eat, Ann", "eat Ann"), ("if a:\n  b", "if a:\nb")]],
        *[(text, text, False) for text in ["[image]", "Thus: [image]", "a.pdf", "see https://a.org/b", "<img src=a>"]],
    ],
)
def test_a_mark_reaches_only_the_same_text(first, second, same):
    marking = asag.start_marking(indifferent, answers_of(first, second))
    marking.mark("a0", "correct")
    assert (column(marking, "graded_by")["a1"] == "correction") == same


def test_twins_are_marked_once_a_changed_mark_is_for_one_student_and_blanks_are_never_asked():
    marking = asag.start_marking(indifferent, answers_of("A gap.", "A gap.", " ", "?", "A gap.", " "), max_error=0)
    assert sorted(finish(marking, lambda name: "correct")) == ["a0", "a3"]
    marking.mark("a0", 0.25)
    marking.mark("a1", "incorrect")
    marking.mark("a2", 0.5)
    assert column(marking, "points") == {"a0": 0.25, "a1": 0, "a2": 0.5, "a3": 1, "a4": 1, "a5": 0}


def test_labels_that_come_with_the_answers_count_as_marks():
    answers, credits = made_up_exam()
    labels = [label_of(credit) if place < 60 else None for place, credit in enumerate(credits.values())]
    marking = asag.start_marking(indifferent, answers.append_column("label", [labels]))
    assert column(marking, "grade") == {name: label_of(credit) for name, credit in credits.items()}
    assert not set(finish(marking, lambda name: label_of(credits[name]))) & set(list(credits)[:60])


def test_an_odd_answer_and_one_that_a_safeguard_stops_go_to_the_person_however_much_error_is_allowed():
    answers, credits = made_up_exam()
    rows = answers.to_pylist()
    rows[0]["answer"], rows[2]["answer"] = "zxqv kjwp", "the circuit has a gap " * 3
    marking = asag.start_marking(indifferent, pa.Table.from_pylist(rows), max_error=0.9)
    assert all(column(marking, "needs_review").values())
    asked = finish(marking, lambda name: label_of(credits[name]))
    assert {"q1-0", "q1-1"} <= set(asked)
    assert len(asked) < 15
    assert not any(column(marking, "needs_review").values())


def test_a_guess_shows_the_marks_that_it_leans_on_and_its_deciding_phrase():
    answers, credits = made_up_exam()
    marking = asag.start_marking(indifferent, answers)
    finish(marking, lambda name: label_of(credits[name]))
    learned = [row for row in marking.outlook.learned(with_reasons=True).to_pylist() if row["doubt"] and row["credit"]]
    assert len(learned) > 20
    for row in learned:
        assert "circuit" in row["phrase"] or "evaporates" in row["phrase"]
        assert row["leans_on"][0].endswith(("the circuit has a gap", "water evaporates into vapour"))


def test_the_adapted_grader_gives_the_exams_grades_and_can_be_attacked():
    answers, credits = made_up_exam()
    marking = asag.start_marking(indifferent, answers)
    finish(marking, lambda name: label_of(credits[name]))
    assert asag.grade(marking.grader, answers)["predicted"].to_pylist() == list(map(label_of, credits.values()))
    items = asag.attack(marking.grader, answers[:20], attacks=["repeat-2x"])
    assert set(items["predicted"].to_pylist()) == {"incorrect"} != set(items["original_predicted"].to_pylist())


@pytest.mark.parametrize("architecture", ["roberta", "deberta-v3", "distilbert"])
def test_a_transformers_states_come_with_its_outputs_whatever_the_batch_or_the_shortcuts(tiny_model, architecture):
    rows = answers_of("The bulb is broken.", "It " * 200, "No").to_pylist()
    fast, plain = (
        asag.load_grader(tiny_model(architecture), precision="float32", shortcuts=it) for it in (True, False)
    )
    inputs = [answer.input for answer in fast.encoder.prepare(rows)]
    states = fast.states(inputs)
    assert states.shape == (3, 64)
    assert states == pytest.approx(np.vstack([plain.states([item]) for item in inputs]), abs=1e-4)
    assert fast.outputs(inputs, [True] * 3) == pytest.approx(np.array(plain.run(inputs)), abs=1e-4)
    assert fast.state_space == plain.state_space != asag.load_grader(tiny_model(architecture, seed=1)).state_space


@pytest.mark.parametrize(("mark", "hint"), [(5, "maximum of 4"), ("great", "no grade"), (None, "no grade")])
def test_a_mark_that_is_none_is_refused_and_changes_nothing(mark, hint):
    marking = asag.start_marking(indifferent, made_up_exam(3)[0])
    with pytest.raises(asag.InputError, match=hint):
        marking.mark("q1-0", mark)
    assert marking.progress()["marked"] == 0


def test_what_cannot_be_marked_is_refused(monkeypatch):
    answers, _ = made_up_exam(3)
    with pytest.raises(asag.InputError, match=r"0\.05 for 5%"):
        asag.start_marking(indifferent, answers, max_error=5)
    with pytest.raises(asag.InputError, match="nothing to mark"):
        asag.start_marking(indifferent, answers_of(" "))
    with pytest.raises(asag.InputError, match="No answer of this exam"):
        asag.start_marking(indifferent, answers).mark("q9", "correct")
    monkeypatch.setattr(exam, "MOST_ANSWERS", 5)
    with pytest.raises(asag.InputError, match="up to 5 answers"):
        asag.start_marking(indifferent, answers)


def test_a_number_is_points_and_a_word_is_a_label_whatever_the_labels_are_called():
    scale = Scale(labels=("0", "ok", "2"), credits=(0, 0.5, 1))
    marks = [typed_mark(typed, 10, scale)[:2] for typed in (2, "2", "ok")]
    assert marks == [("0", 2), ("2", None), ("ok", None)]


@pytest.mark.parametrize(
    ("answer", "is_a_list"),
    [
        ("gap circuit bulb", True),
        ("I forget, stops gap bulb circuit", True),
        ("the in stops a bulb gap the circuit", True),
        ("A gap in the circuit stops the bulb.", False),
        ("the bulb is dark since the circuit has a gap", False),
        ("a gap", False),
    ],
)
def test_a_list_of_the_references_terms_goes_to_the_person(answer, is_a_list):
    marking = asag.start_marking(indifferent, answers_of(answer, reference="A gap in the circuit stops the bulb."))
    assert ("list-of-terms" in marking.outlook.learned()["review_reasons"][0].as_py()) == is_a_list
