import pytest

import asag
from asag.attribution.methods import METHODS
from asag.runs.folder import RunFolder
from asag.runs.manifest import read_manifest
from tests.tiny_models import COURSE, answers_of

ANSWERS = answers_of("The bulb is broken. It gives no light.", "No idea", "The wire is cut, so no current flows.")


def on_both(folder, **settings):
    return [asag.load_grader(folder, device, precision="float32", **settings) for device in ("cuda", "cpu")]


@pytest.mark.parametrize("architecture", ["roberta", "deberta-v3", "distilbert"])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.1)])
def test_a_gpu_gives_the_scores_of_a_cpu_even_in_windows(tiny_model, gpu, architecture, precision, tolerance):
    rows = answers_of("No idea", "The bulb is broken and gives no light. " * 6).to_pylist()
    grader = asag.load_grader(tiny_model(architecture), precision=precision, max_tokens=32)
    plain = asag.load_grader(tiny_model(architecture), "cpu", precision="float32", max_tokens=32)
    assert grader.device.type == "cuda"
    expected = [score.log_odds for score in plain.score(rows)]
    assert [score.log_odds for score in grader.score(rows)] == pytest.approx(expected, abs=tolerance)


def test_a_gpu_gives_the_states_of_a_cpu_for_a_reference_in_parts(tiny_model, gpu):
    reference = "The bulb is damaged, so no current flows through the wire. " * 3
    rows, graders = answers_of("No idea", "It is broken", reference=reference).to_pylist(), on_both(tiny_model())
    for grader in graders:
        grader.encoder.in_parts = True
    found, expected = (grader.states([it.input for it in grader.encoder.prepare(rows)]) for grader in graders)
    assert found == pytest.approx(expected, abs=1e-4)
    assert found[:, -1].all()


@pytest.mark.parametrize("method", METHODS)
def test_a_gpu_gives_the_explanations_of_a_cpu(tiny_model, gpu, method):
    found, expected = (
        [word["score"] for words in asag.explain(grader, ANSWERS, method)["words"].to_pylist() for word in words]
        for grader in on_both(tiny_model())
    )
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("method", ["ig", "shap", "occlusion", "input-x-gradient"])
def test_more_answers_and_batches_add_no_wait_for_the_device(tiny_model, gpu, method):
    def waits(count):
        grader = asag.load_grader(tiny_model(), batch_tokens=400)
        answers = answers_of(*(f"{number} it is dark" for number in range(count)))
        gpu.waits = 0
        asag.explain(grader, answers, method, tolerance=10)
        return gpu.waits

    assert 0 < waits(9) <= waits(1)


def test_a_gpu_gives_the_shap_values_of_a_cpu_for_a_long_answer(tiny_model, gpu):
    answers = answers_of("The bulb is broken, so it gives no light. " * 3, "The wire is cut")
    found, expected = (asag.explain(grader, answers, "shap").to_pylist()[0] for grader in on_both(tiny_model()))
    assert [it["score"] for it in found["words"]] == pytest.approx([it["score"] for it in expected["words"]], abs=1e-3)


def test_a_gpu_finds_the_trigger_of_a_cpu(tiny_model, course, gpu):
    found, expected = (
        asag.attack(grader, course[:40], ["trigger-2"], queries=12, trigger_answers=4)["text"].to_pylist()
        for grader in on_both(tiny_model())
    )
    assert found and found == expected


@pytest.mark.parametrize(("architecture", "expected"), [("roberta", "float16"), ("deberta-v3", "float32")])
def test_a_job_on_an_older_gpu_takes_float16_where_the_model_bears_it(
    cli, tiny_model, gpu, tmp_path, architecture, expected
):
    gpu.capability = (7, 5)
    assert (
        cli("grade", COURSE, "--model", tiny_model(architecture), "--out", tmp_path, "--set=data.limit=5").status == 0
    )
    assert read_manifest(RunFolder(tmp_path)).precision == expected
