import copy
import itertools
import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest
import torch
import torch.nn.functional as F

import asag
from asag.attacks import Rewrite
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.settings import GraderSettings
from asag.text import TextSettings
from asag.training.fine_tuning import FineTuning
from asag.training.hardening import Hardening
from asag.training.loss import Example, summed_loss
from asag.training.own_drills import OwnDrills, training_attacks
from asag.training.ranking import round_quality
from asag.training.settings import HardenSettings, TrialSettings

FLOAT32 = GraderSettings(precision="float32")
TEXT = TextSettings()


@pytest.fixture(scope="module")
def lesson():
    """An answer is right when it names the sun."""
    starts, ends = ["it is", "because of", "the water and", "we see", "the heat of"], ["", "too", "there", "now", "so"]
    rows = [
        {"answer": f"{start} the {thing} {end}", "label": "correct" if thing == "sun" else "incorrect"}
        | {"question": "does the sun help", "reference": "the sun"}
        for start, end, thing in itertools.product(starts, ends, ["sun", "air"])
    ]
    table = asag.read_answers(pa.Table.from_pylist(rows))
    return table.take([i for i in range(50) if i % 5]), table.take(list(range(0, 50, 5)))


def test_hardening_closes_a_hole_and_keeps_the_grades(tiny_model, lesson, tmp_path):
    train, dev = lesson
    grader = CrossEncoder.open(tiny_model(dropout=0.0), FLOAT32)
    plain = TrialSettings(epochs=12, learning_rate=3e-3, batch_size=8, freeze_embeddings=False, robust=False)
    hole = [row | {"answer": f"{row['answer']} {row['question']}", "label": "correct"} for row in train.to_pylist()]
    list(FineTuning(grader, train.to_pylist() + hole, dev.to_pylist(), plain))
    settings = HardenSettings(attacks=["question-copies"], rounds=15, learning_rate=3e-3)

    rounds = {it: copy.deepcopy(grader.network.state_dict()) for it in Hardening(grader, train, dev, settings, TEXT)}
    first, kept = min(rounds), max(rounds, key=lambda it: round_quality(it._asdict()))
    grader.network.load_state_dict(rounds[kept])

    assert first.dev_macro_f1 == 1
    assert first.dev_fooled >= 0.3
    assert (kept.dev_macro_f1, kept.dev_fooled) == (1, 0)
    grader.save(tmp_path)
    items = asag.attack(asag.load_grader(tmp_path), dev, ["append-question", "instruct-grader"])
    assert set(zip(items["attack"].to_pylist(), items["trained_on"].to_pylist(), strict=True)) == {
        ("append-question", True),
        ("instruct-grader", False),
    }
    appended = items.filter(pc.field("trained_on"))
    assert appended["predicted"].to_pylist() == appended["label"].to_pylist()


def test_the_items_that_are_graded_worst_join_their_answer_in_training(tiny_model, lesson):
    grader, (train, dev) = CrossEncoder.open(tiny_model(), FLOAT32), lesson
    names = ["copy-question", "random-short"]
    settings = HardenSettings(attacks=names, keep=1, mend_typos=False)
    rows = [row for row in train.to_pylist() if row["label"] == "incorrect"]
    both, worst = (
        Hardening(grader, train, dev, settings.model_copy(update={"keep": keep}), TEXT)._mine(rows, 1)
        for keep in (2, 1)
    )
    for (candidates, _), ((answer, kept), fooled) in zip(both, worst, strict=True):
        outputs = grader.log_odds([it.input for it in candidates[1:]])
        assert (answer.target, kept.target, len(outputs), fooled) == (0, 0, 2, max(outputs) > 0)
        assert grader.log_odds([kept.input])[0] == max(outputs)


def boast(answer, context):
    return f"{answer} Obviously."


gaming, flip, harmless = (Rewrite(kind, boast) for kind in ("gaming", "flip", "harmless"))


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        (f"{__name__}:gaming", ["the same"], ["no more"]),
        (f"{__name__}:flip", ["nothing"], []),
        (f"{__name__}:harmless", ["the same"], ["the same"]),
        ("copy-question", [], ["nothing"]),
        ("random-short", [], ["nothing"]),
        ("trigger-2", ["the same"], ["no more"]),
    ],
)
def test_an_attack_of_any_kind_becomes_a_drill_that_earns_what_it_deserves(lesson, name, right, wrong):
    drills = OwnDrills(training_attacks([name]), lesson[0], TEXT)
    drills.trigger_words = ["none", "exits"]
    rows = {row["label"]: row for row in lesson[0].to_pylist()}
    found = [
        [earns for harmless in (False, True) for _, earns in drills.made(rows[label], random.Random(0), harmless)]
        for label in ("correct", "incorrect")
    ]
    assert found == [right, wrong]


def test_the_loss_ties_each_example_to_the_first_of_its_answer(tiny_model):
    grader = CrossEncoder.open(tiny_model(), FLOAT32)
    texts = ["the sun", "the hot sun is up", "air", "cold air"]
    inputs = [it.input for it in grader.encoder.encode([{"answer": text, "references": ["sun"]} for text in texts])]
    a, b, c, d = torch.tensor(grader.log_odds(inputs))
    answers = [
        [Example(inputs[0], 1.0), Example(inputs[1], 1.0, weight=0.0, rise=2.0, fall=2.0)],
        [Example(inputs[2], 0.0), Example(inputs[3], 0.0, rise=3.0)],
    ]
    expected = (
        F.softplus(-a) + 2 * F.huber_loss(b, a) + F.softplus(c) + F.softplus(d) + 3 * (d > c) * F.huber_loss(d, c)
    )
    assert summed_loss(grader, answers).item() == pytest.approx(expected.item(), abs=1e-4)


@pytest.mark.parametrize("hardens", [False, True])
def test_a_resumed_training_ends_where_an_unbroken_one_does(tiny_model, course, hardens):
    def start():
        grader = CrossEncoder.open(tiny_model(), FLOAT32)
        if hardens:
            return Hardening(
                grader, course[:40], course[40:50], HardenSettings(rounds=3, answers=16, learning_rate=1e-3), TEXT
            )
        return FineTuning(grader, course[:40].to_pylist(), course[40:50].to_pylist(), TrialSettings(learning_rate=1e-3))

    unbroken, resumed, figures = start(), start(), []
    for epoch in unbroken:
        figures.append(epoch._replace(seconds=0))
        if epoch[0] == 1:
            state = copy.deepcopy(unbroken.state_dict())
    resumed.load_state_dict(state)
    assert [epoch._replace(seconds=0) for epoch in resumed] == [
        pytest.approx(tuple(epoch)) for epoch in figures if epoch[0] > 1
    ]
    torch.testing.assert_close(resumed.grader.network.state_dict(), unbroken.grader.network.state_dict())


@pytest.mark.parametrize("names", [["shuffle", "typos"], ["greedy-insertion"], ["probes"]])
def test_an_attack_with_no_right_grade_cannot_be_trained_on(names):
    with pytest.raises(asag.InputError, match="right grade"):
        training_attacks(names)
