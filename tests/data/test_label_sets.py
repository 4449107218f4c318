import pyarrow as pa
import pytest

from asag import InputError, read_answers
from asag.data import DataSettings, describe_reading, read_source


def read(column, values, **settings):
    answers = [f"text {number}" for number in range(len(values))]
    return read_answers(pa.table({"question": ["q"] * len(values), "answer": answers, column: values}), **settings)


@pytest.mark.parametrize(
    ("labels", "typed", "expected"),
    [
        (
            ["none", "half way", "full"],
            ["None", " HALF-WAY", "Full", "n/a", ""],
            ["none", "half way", "full", None, None],
        ),
        (["A-", "A", "A+"], ["a+", "A", "a-"], ["A+", "A", "A-"]),
        ([0.0, 0.5, 1.0], ["1", "0.5", "0.0"], ["1.0", "0.5", "0.0"]),
        ([0, 1, 2], ["2.0", "0", "1,0"], ["2", "0", "1"]),
        ("5-way", ["Non domain", "partially correct incomplete"], ["non_domain", "partially_correct_incomplete"]),
    ],
)
@pytest.mark.parametrize("column", ["label", "grade"])
def test_own_labels_are_read_as_people_type_them(column, labels, typed, expected):
    assert read(column, typed, labels=labels)["label"].to_pylist() == expected


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (None, r"data\.labels=\["),
        (["poor", "good"], "The labels are poor, good"),
        (["fair"], "two or more"),
        (["fair", "Fair"], "twice"),
        ({"poor": 0, "fair": 5}, "from 0 to 1"),
        (["correct", "fair", "wrong"], "worst to best"),
    ],
)
def test_a_wrong_label_or_set_is_named(labels, cause):
    with pytest.raises(InputError, match=cause):
        read("label", ["fair"], labels=labels)


def test_two_markers_scores_are_kept_and_their_mean_is_the_score():
    columns = {"question": ["q"] * 2, "answer": ["a", "b"], "Score 1": [1, 4], "Score 2": [2, None], "out of": [4, 4]}
    answers = read_answers(pa.table(columns))
    assert answers.select(["human_scores", "score", "label"]).to_pydict() == {
        "human_scores": [[1, 2], [4]],
        "score": [1.5, 4],
        "label": ["incorrect", "correct"],
    }
    with pytest.raises(InputError, match="row 1: the score 5 is above"):
        read_answers(pa.table(columns | {"Score 2": [5, 1]}))


@pytest.mark.parametrize("others", [{"Grade/10.00": [7]}, {"Score 1": [7]}, {"rater1": ["yes"], "rater2": ["no"]}])
def test_other_columns_are_not_taken_for_markers_scores(others):
    answers = read_answers(pa.table({"question": ["q"], "answer": ["a"], "score": ["1/2"]} | others))
    assert answers.select(["human_scores", "score"]).to_pylist() == [{"human_scores": None, "score": 1}]


def test_semeval_is_read_in_the_version_that_has_the_labels(tmp_path):
    for version, label in {"2way": "incorrect", "3way": "contradictory"}.items():
        (tmp_path / version).mkdir()
        answer = f'<studentAnswers><studentAnswer id="a" accuracy="{label}">No.</studentAnswer></studentAnswers>'
        (tmp_path / version / "q.xml").write_text(f'<question id="q"><questionText>Q</questionText>{answer}</question>')
    assert [read_answers(tmp_path, labels=it)["label"].to_pylist() for it in (None, "3way")] == [
        ["incorrect"],
        ["contradictory"],
    ]


def test_check_shows_each_labels_credit_and_the_markers():
    answers = read_answers(
        pa.table({"question": ["q"], "answer": ["a"], "score 1": ["1/4"], "score 2": [2]}), max_score=4
    )
    lines = describe_reading(read_source(answers, DataSettings()), labels={"poor": 0, "fair": 0.5}).splitlines()
    assert {"Credit: poor 0%, fair 50%", "Scores: 1.5 to 1.5; 1 from several markers"} <= set(lines)
