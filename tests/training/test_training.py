import copy
import itertools
import math
from datetime import timedelta

import pyarrow as pa
import pytest
import torch
import torch.distributed as dist
from sklearn.metrics import f1_score
from torch.nn.parallel import DistributedDataParallel
from transformers import AutoModelForSequenceClassification

import asag
from asag.errors import DivergedError, GraderError, JobError
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.settings import GraderSettings
from asag.training.distributed import shared_among_workers
from asag.training.fine_tuning import FineTuning
from asag.training.loss import summed_loss, training_examples
from asag.training.memory import training_bytes
from asag.training.optimiser import Optimiser
from asag.training.roles import assign_roles
from asag.training.settings import TrainSettings, TrialSettings

FLOAT32 = GraderSettings(precision="float32")


def keyword_rows(count):
    """An answer is correct when it names the sun."""
    fillers = ["it is", "because of", "the water and", "we see", "that is not"]
    return [
        {
            "answer": f"{fillers[index % 5]} {'the sun' if index % 2 else 'the air'} {fillers[index // 5 % 5]}",
            "references": ["the sun"],
            "label": "correct" if index % 2 else "incorrect",
        }
        for index in range(count)
    ]


@pytest.mark.parametrize(("architecture", "nli"), [("roberta", True), ("bert", False), ("deberta", True)])
def test_a_grader_learns_a_rule_and_saves_for_plain_transformers(tiny_model, tmp_path, architecture, nli):
    torch.manual_seed(0)
    grader = CrossEncoder.open(tiny_model(architecture, nli=nli, dropout=0.0), GraderSettings(max_tokens=64))
    rows = keyword_rows(50)
    settings = TrialSettings(epochs=12, learning_rate=3e-3, batch_size=8, freeze_embeddings=False)
    epochs = list(FineTuning(grader, rows[:40], rows[40:], settings))
    grader.save(tmp_path)

    assert [epoch.epoch for epoch in epochs] == list(range(1, 13))
    assert epochs[-1].dev_macro_f1 == 1
    loaded = asag.load_grader(tmp_path)
    assert (loaded.trained, loaded.encoder.max_tokens) == (True, 64)
    assert [score.predicted for score in loaded.score(rows)] == [row["label"] for row in rows]
    assert AutoModelForSequenceClassification.from_pretrained(tmp_path).config.num_labels == (3 if nli else 2)


def test_dev_f1_is_scikit_learns_for_the_weights_of_that_epoch(tiny_model, course):
    grader, rows = CrossEncoder.open(tiny_model(), FLOAT32), course.to_pylist()
    for epoch in FineTuning(grader, rows[:60], rows[60:120], TrialSettings(epochs=2, learning_rate=1e-2)):
        grader.forget()
        predicted = [score.predicted for score in grader.score(rows[60:120])]
        expected = f1_score([row["label"] for row in rows[60:120]], predicted, average="macro")
        assert epoch.dev_macro_f1 == pytest.approx(expected)


def test_every_step_is_told_with_how_many_are_left(tiny_model):
    rows, told = keyword_rows(24), []
    grader, settings = CrossEncoder.open(tiny_model(), FLOAT32), TrialSettings(epochs=2, batch_size=8)
    list(FineTuning(grader, rows[:17], rows[17:], settings, told.append))
    assert told == [6, 5, 4, 3, 3, 2, 1, 0]


def test_a_stored_state_leaves_out_frozen_weights_and_resumes_to_the_same_end(tiny_model):
    def training():
        grader, rows = CrossEncoder.open(tiny_model(), FLOAT32), keyword_rows(12)
        return FineTuning(grader, rows[:8], rows[8:], TrialSettings(epochs=2, batch_size=4, frozen_layers=1))

    whole, resumed = training(), training()
    next(iter(whole))
    state = copy.deepcopy(whole.state_dict())
    assert state["network"] and not [name for name in state["network"] if ".layer.0." in name or "embeddings" in name]
    resumed.load_state_dict(state)
    assert [epoch[:4] for epoch in resumed] == [epoch[:4] for epoch in whole] != []


def train_briefly(folder, batch_tokens=None, prepare=lambda grader: None):
    """17 rows in batches of 8 leave a last batch of one, so a second worker has no share of it."""
    grader = CrossEncoder.open(folder, GraderSettings(precision="float32", batch_tokens=batch_tokens), "cpu")
    grader.network.unused = torch.nn.Parameter(torch.ones(2, 2))
    prepare(grader)
    rows = keyword_rows(24)
    settings = TrialSettings(epochs=2, batch_size=8, learning_rate=1e-2, adam_epsilon=1e-3)
    epochs = list(FineTuning(grader, rows[:17], rows[17:], settings))
    return grader.network.state_dict(), torch.tensor([epoch[:4] for epoch in epochs])


def late_in_a_backward_pass(fault):
    def prepare(grader):
        grader.network.model.base_model.embeddings.LayerNorm.weight.register_hook(fault)

    return prepare


def worker(rank, folder, scratch):
    dist.init_process_group("gloo", (scratch / "store").as_uri(), timedelta(seconds=120), world_size=2, rank=rank)
    passes, overlaps = itertools.count(1), []

    def run_out_once(gradient):
        if rank == 1 and gradient is not None and next(passes) == 2:
            raise torch.OutOfMemoryError

    def start_apart(grader):
        grader.network.model.classifier.dense.bias.data += rank

    def watch(module, inputs):
        if isinstance(module, DistributedDataParallel) and inputs[0]:
            overlaps.append(module.require_backward_grad_sync)

    with torch.nn.modules.module.register_module_forward_pre_hook(watch):
        found = {"whole": train_briefly(folder, prepare=start_apart), "split": train_briefly(folder, batch_tokens=30)}
    assert set(overlaps) == {False, True}
    found["ran out"] = train_briefly(folder, prepare=late_in_a_backward_pass(run_out_once))
    assert rank == 0 or next(passes) > 2
    torch.save(found, scratch / f"{rank}.pt")

    with pytest.raises(DivergedError, match="epoch 1"):
        train_briefly(
            folder, prepare=late_in_a_backward_pass(lambda it: it * math.nan if rank and it is not None else it)
        )

    def unusable_on_the_first(share):
        if rank == 0:
            raise GraderError("NaN")
        return share

    with pytest.raises(GraderError, match="NaN"):
        shared_among_workers(unusable_on_the_first, [1, 2, 3])

    def run_out_while_sending(gradient):
        if overlaps[-1] and gradient is not None:
            raise torch.OutOfMemoryError

    # Both workers get the same answers, so that they fail in the same step and neither is left waiting here.
    grader = CrossEncoder.open(folder, FLOAT32, "cpu")
    late_in_a_backward_pass(run_out_while_sending)(grader)
    with torch.nn.modules.module.register_module_forward_pre_hook(watch), pytest.raises(JobError, match="batch_tokens"):
        Optimiser(grader, TrialSettings(batch_size=4), 16).run_epoch(training_examples(grader, keyword_rows(1) * 16))
    # Gloo's threads abort a process that exits while they are at work.
    dist.barrier()
    dist.destroy_process_group()


def test_the_token_budget_does_not_change_the_update(tiny_model):
    folder = tiny_model(dropout=0.0)
    torch.testing.assert_close(train_briefly(folder, batch_tokens=30), train_briefly(folder), atol=1e-4, rtol=1e-3)


def test_two_workers_give_the_update_of_one_and_fail_together(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    folder = tiny_model(dropout=0.0)
    torch.multiprocessing.spawn(worker, (folder, tmp_path), nprocs=2)
    expected = dict.fromkeys(["whole", "split", "ran out"], train_briefly(folder))
    for rank in range(2):
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), expected, atol=1e-4, rtol=1e-3)


def test_a_rationale_adds_its_words_alone_and_the_answer_without_them(tiny_model):
    grader = CrossEncoder.open(tiny_model("bert"), FLOAT32)
    row = {"answer": "the sun is hot", "references": ["the sun"], "label": "correct"}
    row["human_rationales"] = [{"start": 4, "end": 7}]
    (examples,) = training_examples(grader, [row], rationale_weight=1.0)
    assert [(grader.tokenizer.decode(it.input.ids[1:5]), it.target, it.weight) for it in examples] == [
        ("the sun is hot", 1.0, 1.0),
        ("[MASK] sun [MASK] [MASK]", 1.0, 0.5),
        ("the [MASK] is hot", 0.5, 0.5),
    ]
    assert len(training_examples(grader, [row])[0]) == 1


def test_roles_leave_test_sets_alone_and_ignore_the_order_of_rows(course):
    roles = assign_roles(course, TrainSettings())
    splits = dict(zip(course["answer_id"].to_pylist(), course["split"].to_pylist(), strict=True))
    assert {splits[answer_id] for answer_id in roles["answer_id"].to_pylist()} == {"train"}
    assert roles["role"].to_pylist().count("dev") in (19, 20)
    assert assign_roles(course.sort_by("answer"), TrainSettings()) == roles


def test_dev_by_question_shares_no_question_with_training(course):
    roles = assign_roles(course, TrainSettings(dev_by="question"))
    rows = roles.join(course.select(["answer_id", "question_id"]), "answer_id").to_pylist()
    dev, train = ({row["question_id"] for row in rows if row["role"] == role} for role in ("dev", "train"))
    assert dev and train and not dev & train


def test_a_table_without_splits_can_hold_out_a_test_share(course):
    unsplit = course.set_column(course.schema.get_field_index("split"), "split", pa.nulls(len(course), pa.string()))
    roles = assign_roles(unsplit, TrainSettings(test_share=0.33))["role"].to_pylist()
    assert roles.count("test") == pytest.approx(0.33 * len(course), abs=1)


def test_a_graded_blank_gets_a_role_so_that_it_is_no_test_set():
    rows = [{"answer": f"{label} {i}", "label": label} for label in ("correct", "incorrect") for i in range(5)]
    rows.append({"answer": " ", "label": "incorrect"})
    answers = asag.read_answers(pa.Table.from_pylist([row | {"reference": "sun"} for row in rows]))
    assert len(assign_roles(answers, TrainSettings())) == 11


def test_one_label_is_refused(course):
    with pytest.raises(asag.InputError, match="0 incorrect"):
        assign_roles(course.filter(pa.compute.field("label") == "correct"), TrainSettings())


@pytest.mark.parametrize("architecture", ["roberta", "deberta-v3", "distilbert"])
@pytest.mark.parametrize(("frozen", "learning"), [(1, {1}), (-1, {1}), (-8, {0, 1})])
def test_frozen_layers_keep_their_weights_and_the_rest_learn(tiny_model, architecture, frozen, learning):
    grader, rows = CrossEncoder.open(tiny_model(architecture), FLOAT32), keyword_rows(12)
    before = {name: weights.clone() for name, weights in grader.network.named_parameters()}
    list(FineTuning(grader, rows[:8], rows[8:], TrialSettings(epochs=1, frozen_layers=frozen, warmup=0)))
    moved = [name for name, weights in grader.network.named_parameters() if not weights.equal(before[name])]
    assert {layer for layer in (0, 1) if any(f".layer.{layer}." in name for name in moved)} == learning
    assert not [name for name in moved if "embeddings" in name]


@pytest.mark.parametrize(("architecture", "shortcuts"), [("roberta", True), ("roberta", False), ("deberta-v3", True)])
def test_the_estimate_of_memory_is_near_what_a_pass_keeps(tiny_model, architecture, shortcuts):
    grader = CrossEncoder.open(tiny_model(architecture), GraderSettings(precision="float32", shortcuts=shortcuts))
    rows, kept = [{"answer": "the sun " * 15, "references": ["the sun"], "label": "correct"}] * 16, {}

    def keep(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor

    grader.network.train()
    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        summed_loss(grader, training_examples(grader, rows))
    weights_and_state = 16 * sum(parameter.numel() for parameter in grader.network.parameters())
    used = sum(storage.nbytes() for storage in kept.values()) + weights_and_state
    assert 0.85 < training_bytes(grader, rows, TrialSettings(robust=False)) / used < 2
