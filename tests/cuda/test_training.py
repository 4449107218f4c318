import itertools
import math

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from asag.errors import DivergedError, JobError
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.settings import GraderSettings
from asag.text import TextSettings
from asag.training.fine_tuning import FineTuning
from asag.training.hardening import Hardening
from asag.training.loss import Example, training_examples
from asag.training.optimiser import Optimiser
from asag.training.settings import HardenSettings, TrialSettings
from tests.cuda.stand_in import CUDA

# A large epsilon keeps Adam from blowing up rounding errors in gradients that should be zero.
TWO_STEPS = TrialSettings(epochs=1, batch_size=8, learning_rate=1e-2, adam_epsilon=1e-3, warmup=0, dropout=False)


def opened(folder, device="cuda", precision="float32", **settings):
    return CrossEncoder.open(folder, GraderSettings(precision=precision, **settings), device)


def after_an_epoch(grader, course):
    answers = training_examples(grader, course[:16].to_pylist())
    loss = Optimiser(grader, TWO_STEPS, len(answers)).run_epoch(answers)
    return torch.tensor(loss), {name: weights.cpu() for name, weights in grader.network.state_dict().items()}


@pytest.mark.parametrize("architecture", ["roberta", "deberta-v3", "distilbert"])
def test_a_gpu_gives_the_update_of_a_cpu(tiny_model, course, gpu, architecture):
    found, expected = (after_an_epoch(opened(tiny_model(architecture), device), course) for device in ("cuda", "cpu"))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("capability", [(9, 0), (7, 5)])
def test_training_lowers_the_loss_and_asks_the_hub_for_no_kernel(tiny_model, course, gpu, tmp_path, capability):
    gpu.capability = capability
    grader, rows = opened(tiny_model(), precision="auto"), course[:16].to_pylist()
    assert not grader.network.model.use_kernels
    plain = TrialSettings(epochs=4, learning_rate=3e-3, warmup=0, robust=False)
    first, *_, last = FineTuning(opened(tiny_model(), precision="auto"), rows, rows, plain)
    assert last.dev_loss < first.dev_loss
    first, *_, last = FineTuning(grader, rows, rows, TrialSettings(epochs=4, learning_rate=3e-3, warmup=0))
    assert last.train_loss < 0.8 * first.train_loss
    grader.save(tmp_path)
    assert opened(tmp_path, "cpu").trained


def test_float16_keeps_gradients_that_would_underflow(tiny_model, course, gpu):
    def movement(precision):
        grader = opened(tiny_model(), precision=precision)
        answers = training_examples(grader, course[:8].to_pylist())
        weights = grader.network.model.base_model.encoder.layer[0].intermediate.dense.weight
        before, settings = weights.detach().clone(), TWO_STEPS.model_copy(update={"adam_epsilon": 1e-8})
        Optimiser(grader, settings, 8).run_epoch([[example._replace(weight=1e-5)] for (example,) in answers])
        return (weights.detach() - before).flatten()

    assert torch.cosine_similarity(movement("float16"), movement("float32"), dim=0) > 0.99


def test_an_overflow_in_float16_skips_a_step_and_a_lasting_one_diverges(tiny_model, course, gpu):
    grader = opened(tiny_model(), precision="float16")
    answers = training_examples(grader, course[:8].to_pylist())
    optimiser, bias = Optimiser(grader, TWO_STEPS, 8), grader.network.model.classifier.dense.bias
    before = bias.tolist()
    bias.register_hook(lambda gradient: gradient * math.inf)
    optimiser.run_epoch(answers)
    assert (bias.tolist(), optimiser.state_dict()["scaler"]["scale"]) == (before, 512)
    with pytest.raises(DivergedError):
        optimiser.run_epoch(answers * 12)


class BlockingCopies(TorchFunctionMode):
    """Counts what the stand-in may let by: a copy from the host that first waits for the device's queue."""

    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        result = function(*args, **kwargs)
        if name in ("tensor", "as_tensor", "new_tensor"):
            self.count += result.is_cuda and not isinstance(args[-1], torch.Tensor)
        elif name in ("to", "cuda"):
            self.count += result.is_cuda and not args[0].is_cuda and not kwargs.get("non_blocking")
        elif name in ("__getitem__", "__setitem__") and args[0].is_cuda:
            self.count += any(map(indexing_waits, args[1] if isinstance(args[1], tuple) else args[1:2]))
        return result


def indexing_waits(index):
    if isinstance(index, torch.Tensor):
        return not index.is_cuda or index.dtype == torch.bool
    return isinstance(index, list | np.ndarray)


@pytest.mark.parametrize(
    ("architecture", "precision"), [("roberta", "float16"), ("roberta", "bfloat16"), ("deberta-v3", "float32")]
)
def test_no_step_after_the_first_waits_for_the_device(tiny_model, course, gpu, monkeypatch, architecture, precision):
    # Torch's optimiser asks for its tensors' device in C++, where the stand-in's are on the CPU.
    group = torch._C._group_tensors_by_device_and_dtype
    monkeypatch.setattr(
        torch._C,
        "_group_tensors_by_device_and_dtype",
        lambda *given: {(CUDA, dtype): tensors for (_, dtype), tensors in group(*given).items()},
    )
    grader, waits = opened(tiny_model(architecture), precision=precision, batch_tokens=300), []
    answers, settings = training_examples(grader, course[:24].to_pylist()), TrialSettings(epochs=1, batch_size=8)
    with BlockingCopies() as copies:
        Optimiser(grader, settings, 24, lambda _: waits.append(gpu.waits + copies.count)).run_epoch(answers)
    _, first, *later = waits
    assert later == [first, first]
    assert gpu.waits + copies.count == first + 1, "the epoch's loss is read once"


def test_a_long_epoch_that_diverges_is_not_run_to_its_end(tiny_model, course, gpu, monkeypatch):
    monkeypatch.setattr("asag.training.optimiser._STEPS_BETWEEN_READS", 2)
    grader, left = opened(tiny_model()), []
    grader.network.model.classifier.dense.bias.register_hook(lambda gradient: gradient * math.inf)
    with pytest.raises(DivergedError):
        Optimiser(grader, TWO_STEPS, 40, left.append).run_epoch(training_examples(grader, course[:40].to_pylist()))
    assert left == [5, 4, 3]


def test_a_gpu_hardens_as_a_cpu_does(tiny_model, course, gpu):
    settings = HardenSettings(attacks=["repeats", "triggers", "clumsy-writing"], rounds=1, answers=8, mend_typos=False)
    (_, found), (_, expected) = (
        Hardening(opened(tiny_model(), device), course[:24], course[24:30], settings, TextSettings())
        for device in ("cuda", "cpu")
    )
    assert found._replace(seconds=0) == pytest.approx(expected._replace(seconds=0), abs=1e-3)


def test_a_pass_that_runs_out_of_memory_is_halved_for_the_same_update(tiny_model, course, gpu):
    expected, grader = after_an_epoch(opened(tiny_model()), course), opened(tiny_model())
    gpu.largest_tensor = 40_000
    found = after_an_epoch(grader, course)
    assert gpu.refusals
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)


def test_gradients_from_before_memory_ran_out_are_not_counted_twice(tiny_model, course, gpu):
    grader, passes = opened(tiny_model(), batch_tokens=300), itertools.count(1)

    def run_out_late_in_the_second_pass(gradient):
        if next(passes) == 2:
            raise torch.OutOfMemoryError

    grader.network.model.base_model.embeddings.LayerNorm.weight.register_hook(run_out_late_in_the_second_pass)
    expected = after_an_epoch(opened(tiny_model()), course)
    torch.testing.assert_close(after_an_epoch(grader, course), expected, atol=1e-4, rtol=1e-3)
    assert next(passes) > 4


def test_an_answer_that_does_not_fit_alone_gets_a_clear_error(tiny_model, course, gpu):
    grader = opened(tiny_model())
    gpu.largest_tensor = 1000
    with pytest.raises(JobError, match="single answer ran out of memory"):
        after_an_epoch(grader, course)


def test_padding_counts_against_the_token_budget(tiny_model, gpu):
    grader, slots = opened(tiny_model(), batch_tokens=400), []
    long, short = (
        it.input for it in grader.encoder.encode([{"answer": "sun " * n, "references": ["a"]} for n in (40, 1)])
    )
    answers = [[Example(long, 1.0)], *([Example(short, 0.0)] * 3 for _ in range(7))]
    grader.network.register_forward_pre_hook(lambda _, inputs: slots.append(inputs[0].ids.numel()))
    Optimiser(grader, TWO_STEPS, len(answers)).run_epoch(answers)
    assert max(slots) <= 400
