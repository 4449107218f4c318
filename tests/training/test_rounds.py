import copy
import itertools
import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest
import torch
import torch.nn.functional as F

import asag
from asag.data.peers import Peers
from asag.grader import Grader
from asag.grader.settings import GraderSettings
from asag.text import TextSettings
from asag.training.fine_tuning import FineTuning
from asag.training.hardening.attacker import Attacker, training_attacks
from asag.training.hardening.mining import mine
from asag.training.hardening.rounds import Hardening
from asag.training.hardening.settings import HardenSettings
from asag.training.loss import Example, summed_loss
from asag.training.settings import TrialSettings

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
    grader = Grader.open(tiny_model(dropout=0.0), FLOAT32)
    plain = TrialSettings(epochs=12, learning_rate=3e-3, batch_size=8, freeze_embeddings=False, robust=False)
    hole = [row | {"answer": f"{row['answer']} {row['question']}", "label": "correct"} for row in train.to_pylist()]
    list(FineTuning(grader, train.to_pylist() + hole, dev.to_pylist(), plain))
    settings = HardenSettings(attacks=["question-copies"], rounds=15, learning_rate=3e-3)

    first, *_, last = Hardening(grader, train, dev, settings, TEXT)

    assert first.dev_macro_f1 == 1
    assert first.dev_fooled >= 0.3
    assert (last.dev_macro_f1, last.dev_fooled) == (1, 0)
    grader.save(tmp_path)
    items = asag.attack(asag.load_grader(tmp_path), dev, ["append-question", "padding"])
    assert set(zip(items["attack"].to_pylist(), items["trained_on"].to_pylist(), strict=True)) == {
        ("append-question", True),
        ("padding", False),
    }
    appended = items.filter(pc.field("trained_on"))
    assert appended["predicted"].to_pylist() == appended["label"].to_pylist()


def test_mining_keeps_the_item_that_is_graded_worst(tiny_model, lesson):
    grader, train = Grader.open(tiny_model(), FLOAT32), lesson[0]
    names = ["copy-question", "repeat-1x+lower-case"]
    attacker = Attacker(training_attacks(names), Peers(train), TEXT)
    rows = train.filter(pc.field("label") == "incorrect").to_pylist()
    anchors = {row["answer_id"]: 99.0 for row in rows}
    for row, mined in zip(rows, mine(grader, rows, anchors, attacker, HardenSettings(keep=1), 1), strict=True):
        (copied,) = grader.score([row | {"answer": row["question"]}])
        own, hostile = mined.examples
        (output,) = grader.log_odds([hostile.input])
        assert (own.target, hostile.target, mined.fooled) == (0, 0, output > 0)
        assert output >= copied.log_odds


def test_mining_gives_each_item_the_loss_that_training_would(tiny_model, lesson):
    grader, train = Grader.open(tiny_model(), FLOAT32), lesson[0]
    attacker = Attacker(training_attacks(["append-question"]), Peers(train), TEXT)
    rows = train.to_pylist()[:4]
    anchors = {row["answer_id"]: score.log_odds for row, score in zip(rows, grader.score(rows), strict=True)}
    for mined in mine(grader, rows, anchors, attacker, HardenSettings(), 1):
        own, item = mined.examples
        added = summed_loss(grader, [[own, item]]) - summed_loss(grader, [[own]])
        assert mined.losses == {"append-question": pytest.approx(added.item(), abs=1e-4)}


def test_attacks_are_drawn_in_proportion_to_their_losses(lesson):
    attacker = Attacker(training_attacks(["repeat-1x", "append-question"]), Peers(lesson[0]), TEXT)
    attacker.losses = {"repeat-1x": 0.85, "append-question": 0.05}
    row, draws = lesson[0].to_pylist()[0], random.Random(0)
    drawn = [attacker.hostile(row, draws, 1)[0].attack for _ in range(1000)]
    assert drawn.count("repeat-1x") == pytest.approx(900, abs=30)


def test_the_loss_ties_each_example_to_the_first_of_its_answer(tiny_model):
    grader = Grader.open(tiny_model(), FLOAT32)
    texts = ["the sun", "the hot sun is up", "air", "cold air"]
    inputs = [it.input for it in grader.encoder.encode([{"answer": text, "references": ["sun"]} for text in texts])]
    a, b, c, d = torch.tensor(grader.log_odds(inputs))
    answers = [
        [Example(inputs[0], 1.0), Example(inputs[1], 1.0, weight=0.0, rise=2.0, fall=2.0)],
        [Example(inputs[2], 0.0, anchor=5.0, hold=4.0), Example(inputs[3], 0.0, rise=3.0)],
    ]
    expected = (
        F.softplus(-a) + 2 * F.huber_loss(b, a) + F.softplus(c) + F.softplus(d) + 3 * (d > c) * F.huber_loss(d, c)
    )
    expected += 4 * F.huber_loss(c, torch.tensor(5.0))
    assert summed_loss(grader, answers).item() == pytest.approx(expected.item(), abs=1e-4)


@pytest.mark.parametrize("hardens", [False, True])
def test_a_resumed_training_ends_where_an_unbroken_one_does(tiny_model, course, hardens):
    def start():
        grader = Grader.open(tiny_model(), FLOAT32)
        if hardens:
            return Hardening(grader, course[:40], course[40:50], HardenSettings(answers=16, learning_rate=1e-3), TEXT)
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
