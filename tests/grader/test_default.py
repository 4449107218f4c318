"""The default graders, with tiny models in the place of the public ones."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
import transformers

import asag
from asag.exam.learning.impressions import impressions_of
from asag.exam.learning.likeness import Likeness
from asag.exam.preparing import read_exam
from asag.grader import default
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.cross_encoder.windows import Parts
from asag.grader.kinds import find_grader
from asag.grader.settings import GraderSettings
from asag.pipeline.request import check_request, order_for
from asag.runs.folder import RunFolder
from asag.runs.manifest import Manifest, ModelRecord, StageRecord, read_manifest
from asag.scale import Scale
from asag.training.fine_tuning import FineTuning, dev_figures
from asag.training.head_fitting import fit_near
from asag.training.loss import Example
from asag.training.settings import TrialSettings
from tests.pipeline.test_languages import GERMAN
from tests.rows import table
from tests.tiny_models import COURSE, answers_of

ENGLISH = ["The bulb is broken.", "No idea", "The wire is cut, so no current flows through the lamp at all."]
SENTENCES = [
    "The bulb is damaged, so no current flows through the wire at all.",
    "The battery is still good and the switch is closed.",
    "No light. A new bulb would close the path between the two terminals again.",
]
FLOAT32 = GraderSettings(precision="float32")
WEIGHTS = np.random.default_rng(0).normal(size=2 * 32)
OF_THE_VERDICT, ALLOWANCE = 2.0, 0.7


def write_head(file, model, bias, **others):
    head = {"inputs": {"nearest_references": 2}, "weights": WEIGHTS.tolist(), "bias": bias} | others
    file.write_text(json.dumps({"model": str(model), "revision": None, "config": {"asag_head": head}}))
    return file


@pytest.fixture
def public(tiny_model, tmp_path, monkeypatch):
    models = {default.DEFAULT_ENGLISH: tiny_model("deberta-v3"), default.DEFAULT_MULTILINGUAL: tiny_model("bert")}
    for name, model in models.items():
        monkeypatch.setitem(default.HEADS, name, write_head(tmp_path / default.HEADS[name].name, model, 0.5))
    monkeypatch.setattr(default, "MULTILINGUAL_MODEL", str(tiny_model("bert")))
    for module in ("asag.grader.default", "asag.pipeline.request"):
        monkeypatch.setattr(f"{module}.SMALL_MODEL", str(tiny_model()))
    return models[default.DEFAULT_ENGLISH]


@pytest.fixture
def files(tmp_path):
    pq.write_table(answers_of(*ENGLISH), tmp_path / "en.parquet")
    pq.write_table(answers_of(*GERMAN, question="Warum?", reference=GERMAN[0]), tmp_path / "de.parquet")
    return tmp_path / "en.parquet", tmp_path / "de.parquet"


def by_hand(folder, answer, reference="The bulb is damaged.", layer=-2):
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(answer, reference, return_tensors="pt")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():
        output = model(**tokens, output_hidden_states=True)
    means = [output.hidden_states[layer][0, [it == side for it in tokens.sequence_ids()]].mean(0) for side in (0, 1)]
    return float(torch.cat(means).numpy() @ WEIGHTS + 0.5)


@pytest.mark.parametrize("shortcuts", [True, False])
def test_the_default_grader_is_its_head_on_the_states_of_plain_transformers(public, shortcuts):
    grader = asag.load_grader(precision="float32", shortcuts=shortcuts)
    found = asag.grade(grader, answers_of(*ENGLISH))["log_odds"].to_pylist()
    assert found == pytest.approx([by_hand(public, answer) for answer in ENGLISH], abs=1e-3)
    assert grader.settings.nearest_references == 2


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize("layer", [0, 1])
def test_a_head_reads_the_layer_that_it_names(public, tmp_path, monkeypatch, shortcuts, layer):
    monkeypatch.setitem(
        default.HEADS, default.DEFAULT_ENGLISH, write_head(tmp_path / "low.json", public, 0.5, layer=layer)
    )
    found = asag.grade(asag.load_grader(precision="float32", shortcuts=shortcuts), answers_of(*ENGLISH))["log_odds"]
    assert found.to_pylist() == pytest.approx([by_hand(public, it, layer=layer) for it in ENGLISH], abs=1e-3)


def test_its_gradients_add_up_to_its_grade_even_in_windows(public):
    grader = asag.load_grader(precision="float32", max_tokens=32)
    (answer,) = grader.encoder.encode(answers_of(" ".join(ENGLISH * 2)).to_pylist())
    assert answer.windows > 1
    batch = grader.collate([answer.input])
    start = grader.network.embed(batch.ids).detach()
    step = 1e-2 * start * torch.linspace(-1, 1, start.shape[-1])
    (gradient,) = torch.autograd.grad(grader.network(batch, middle := start.clone().requires_grad_()).sum(), middle)
    rise = grader.network(batch, start + step / 2) - grader.network(batch, start - step / 2)
    assert float((gradient * step).sum()) == pytest.approx(float(rise), rel=0.05)


@pytest.fixture
def in_parts(public, tmp_path, monkeypatch):
    head = write_head(
        tmp_path / "parts.json", public, 0.5, in_parts=True, weights=[*WEIGHTS, OF_THE_VERDICT, ALLOWANCE]
    )
    monkeypatch.setitem(default.HEADS, default.DEFAULT_ENGLISH, head)
    return public


@pytest.mark.parametrize("shortcuts", [True, False])
def test_a_head_that_reads_in_parts_gives_the_mean_of_a_long_references_sentences(in_parts, shortcuts):
    grader = asag.load_grader(precision="float32", shortcuts=shortcuts, max_tokens=128)
    marked = " ".join(SENTENCES).replace("closed.", "closed (0.5 P).")
    rows = [*answers_of(*ENGLISH, reference=marked).to_pylist(), *answers_of(ENGLISH[0]).to_pylist()]
    plain = asag.load_grader(in_parts, precision="float32")

    def of_part(answer, part):
        (verdict,) = plain.score([{"answer": answer, "references": [part]}])
        return by_hand(in_parts, answer, part) + OF_THE_VERDICT * verdict.log_odds

    expected = [np.mean([of_part(answer, it) for it in SENTENCES]) + ALLOWANCE for answer in ENGLISH]
    expected.append(of_part(ENGLISH[0], rows[-1]["references"][0]))
    assert [it.log_odds for it in grader.score(rows)] == pytest.approx(expected, abs=1e-3)
    inputs = [it.input for it in grader.encoder.prepare(rows)]
    assert grader.states(inputs) @ [*WEIGHTS, OF_THE_VERDICT, ALLOWANCE] + 0.5 == pytest.approx(expected, abs=1e-3)
    assert grader.tokens(inputs[0]) == sum(len(grader.tokenizer(ENGLISH[0], it)["input_ids"]) for it in SENTENCES)


@pytest.mark.parametrize("method", ["ig", "shap"])
def test_an_answer_that_is_read_beside_parts_is_explained_whole(in_parts, method):
    grader = asag.load_grader(precision="float32", max_tokens=128)
    rows = asag.explain(grader, answers_of(*ENGLISH, reference=" ".join(SENTENCES)), method, tolerance=0.005)
    for row in rows.to_pylist():
        assert abs(row["delta"]) < 0.02 * sum(abs(token["score"]) for token in row["tokens"])


def test_only_the_nearest_reference_decides_on_the_allowance_and_never_the_answers_length(in_parts):
    grader, long = asag.load_grader(precision="float32", max_tokens=128), " ".join(SENTENCES)

    def has_allowance(answer, *references):
        (prepared,) = grader.encoder.prepare([{"answer": answer, "references": list(references)}])
        return grader.states([prepared.input])[0, -1] == pytest.approx(1)

    assert all(has_allowance(" ".join(["sun"] * words), long) for words in range(1, 200, 9))
    assert not has_allowance(ENGLISH[0], " ".join(SENTENCES[:2]), " ".join(SENTENCES[1:]))
    assert [has_allowance(answer, "The sun is hot.", long) for answer in ("the sun is hot", long)] == [False, True]


def test_a_batch_of_parts_keeps_near_its_budget(in_parts):
    grader, padded = asag.load_grader(max_tokens=128, batch_tokens=4000), []
    many = answers_of(*(f"{number} suns" for number in range(30)), reference="The sun is hot at noon. " * 8).to_pylist()
    rows = [*answers_of("sun " * 115).to_pylist(), *many]

    def count(_, batch):
        padded.append(Parts(batch, batch.part_sizes).batch.ids.numel())
        return batch.ids[:, 0]

    grader.map_batches(count, [it.input for it in grader.encoder.prepare(rows)])
    assert max(padded) < 2 * 4000


def test_a_job_takes_the_default_for_its_language(cli, public, files, tmp_path, monkeypatch):
    (tmp_path / "default").mkdir()
    monkeypatch.chdir(tmp_path)
    for data, name in zip(files, (default.DEFAULT_ENGLISH, default.DEFAULT_MULTILINGUAL), strict=True):
        assert cli("grade", data, "--out", data.stem).status == 0
        assert read_manifest(RunFolder(data.stem)).model.source == name
    graded = table(tmp_path / "en", "grades").sort_by("answer_id")
    assert graded["log_odds"].to_pylist() == pytest.approx([by_hand(public, it) for it in ENGLISH], abs=0.1)


def test_marking_in_another_language_takes_the_multilingual_default(public, files, tmp_path):
    german, run = files[1], RunFolder(tmp_path / "run")
    read_exam(run, {"data.path": str(german)}, overwrite=False)
    assert read_manifest(run).model.source == default.DEFAULT_MULTILINGUAL
    unnamed, named = (asag.start_marking(it, asag.read_answers(german)) for it in (None, default.DEFAULT_MULTILINGUAL))
    assert unnamed.adapted.learner.beliefs == pytest.approx(named.adapted.learner.beliefs)


@pytest.mark.parametrize("made_with", ["the small model", "an earlier head"])
def test_a_run_keeps_the_default_that_it_was_made_with(cli, public, files, tmp_path, monkeypatch, made_with):
    quick = ["--set=explain.methods=[random]", "--set=attack.attacks=[]"]
    command = ["run", "fast", "--data", files[0], "--out", tmp_path / "run", *quick]
    assert cli(*command, *(["--model", default.SMALL_MODEL] if made_with == "the small model" else [])).status == 0
    before = table(tmp_path / "run", "grades")
    monkeypatch.setitem(default.HEADS, default.DEFAULT_ENGLISH, write_head(tmp_path / "later.json", public, 9))

    for again in (command, ["grade", files[0], "--out", tmp_path / "run", "--overwrite"]):
        result = cli(*again)
        assert result.status == 0, result.err
        assert table(tmp_path / "run", "grades")["log_odds"] == before["log_odds"]


def test_a_small_table_trains_the_defaults_head_and_any_other_training_the_small_model(cli, public, tmp_path):
    def planned(stages, recipe=None, data=COURSE, **values):
        order = order_for(RunFolder(tmp_path / "run"), stages, recipe, {"data.path": str(data)} | values)
        request = check_request(order, tmp_path)
        return request.recipe.model, request.training.keeps_head

    head, small = (default.DEFAULT_ENGLISH, True), (default.SMALL_MODEL, False)
    rows = asag.read_answers(COURSE).drop_columns("answer_id").to_pylist()
    pq.write_table(pa.Table.from_pylist(rows * 6), tmp_path / "large.parquet")
    assert planned(["train", "grade"], "fast") == planned(["train"]) == head
    assert planned(["train"], data=tmp_path / "large.parquet") == small
    assert planned(["train"], data=tmp_path / "large.parquet", model=default.DEFAULT_ENGLISH) == head
    for values in ({"train.learning_rate": [1e-5, 1e-4]}, {"train.robust": False}, {"inputs": "both"}):
        assert planned(["train"], **values) == small
        assert planned(["train"], model=default.DEFAULT_ENGLISH, **values) == (default.DEFAULT_ENGLISH, False)
    assert planned(["harden"], **{"harden.enabled": True}) == small
    assert cli("grade", COURSE, "--out", tmp_path / "run").status == 0
    assert planned(["train"], **{"train.epochs": 1}) == small


@pytest.mark.parametrize("finished", [True, False])
def test_a_training_goes_on_from_its_default_unless_a_head_cannot_give_what_it_asks(public, tmp_path, finished):
    def model_for(source, **values):
        manifest = Manifest(
            settings={"model": source, "precision": "auto"},
            stages={"train": StageRecord(input="", model="", settings={})},
        )
        manifest.stages["train"].settings["train.robust"] = True
        manifest.model = (
            ModelRecord(source=source, fingerprint="", trained=True, input_settings={}) if finished else None
        )
        manifest.save(run := RunFolder(tmp_path / "run"))
        order = order_for(run, ["train", "grade"], "fast", {"data.path": str(COURSE)} | values)
        return check_request(order, tmp_path).recipe.model

    assert model_for(default.SMALL_MODEL) == default.SMALL_MODEL
    assert model_for(default.DEFAULT_ENGLISH) == default.DEFAULT_ENGLISH
    assert model_for(default.DEFAULT_ENGLISH, **{"train.epochs": 5}) == default.SMALL_MODEL


def head_training(rows, epochs=2):
    folder = find_grader(default.DEFAULT, GraderSettings()).folder
    grader = CrossEncoder.open(folder, FLOAT32, "cpu", Scale(pass_mark=0.8), keeps_head=True)
    return FineTuning(grader, rows, rows[:20], TrialSettings(epochs=epochs, robust=False))


def test_training_a_default_moves_only_its_head_which_is_saved(public, course, tmp_path):
    training = head_training(rows := course.to_pylist()[:80])
    grader, (before, _) = training.grader, dev_figures(training.grader, rows)
    body = {name: it.clone() for name, it in grader.network.model.state_dict().items()}
    list(training)
    assert dev_figures(grader, rows)[0] < 0.95 * before
    assert all(torch.equal(it, body[name]) for name, it in grader.network.model.state_dict().items())
    grader.save(tmp_path / "saved")
    saved = asag.load_grader(tmp_path / "saved", precision="float32")
    assert (saved.trained, saved.scale.pass_mark) == (True, 0.8)
    assert [it.log_odds for it in saved.score(rows)] == pytest.approx(
        [it.log_odds for it in grader.score(rows)], abs=1e-3
    )


def test_a_head_that_reads_in_parts_is_trained_on_what_it_grades_with(in_parts, tmp_path):
    rows = answers_of(*ENGLISH, reference=" ".join(SENTENCES)).to_pylist()
    training = head_training([row | {"label": "incorrect"} for row in rows], epochs=1)
    (epoch,) = training
    assert epoch.train_loss == pytest.approx(epoch.dev_loss, abs=1e-3)
    training.grader.save(tmp_path / "saved")
    assert asag.load_grader(tmp_path / "saved").encoder.in_parts


def test_an_answer_beside_a_long_reference_is_still_like_those_of_an_exam_that_has_none(in_parts):
    grader, rows = asag.load_grader(precision="float32", max_tokens=128), answers_of(*ENGLISH).to_pylist()
    later = [rows[0] | {"references": [" ".join(SENTENCES)]}]
    likeness = Likeness(rows, impressions_of(grader, rows))
    assert abs(likeness.describe(later, impressions_of(grader, later)).states[0, -1]) < 0.5


def test_a_heads_training_resumes_to_the_same_head(public, course):
    rows = course.to_pylist()[:40]
    whole, first, resumed = (head_training(rows) for _ in range(3))
    list(whole)
    next(iter(first))
    resumed.load_state_dict(first.state_dict())
    assert [it.epoch for it in resumed] == [2]
    assert resumed.grader.network.head.weights.tolist() == pytest.approx(whole.grader.network.head.weights.tolist())


def test_few_answers_move_a_head_less_than_many():
    states = torch.randn(2000, 8, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    answers = [[Example(None, float(it[1] > 0))] for it in states]
    start = torch.eye(8, dtype=torch.float64)[0], torch.zeros((), dtype=torch.float64)
    (few, *_), (many, *_) = (fit_near(*start, states[:size], answers[:size]) for size in (10, 2000))
    assert few[0] > 0.95 > 0.05 > few[1] > 0
    assert many[1] > 0.3


def test_a_default_that_is_opened_for_fine_tuning_is_its_public_model(public, in_parts, tmp_path):
    folder = find_grader(default.DEFAULT, GraderSettings()).folder
    rows = answers_of(*ENGLISH, reference=" ".join(SENTENCES)).to_pylist()
    CrossEncoder.open(folder, GraderSettings(), "cpu", Scale()).save(tmp_path / "saved")
    saved, plain = (asag.load_grader(it, precision="float32").score(rows) for it in (tmp_path / "saved", public))
    assert [it.log_odds for it in saved] == pytest.approx([it.log_odds for it in plain], abs=1e-4)


@pytest.mark.parametrize(("name", "width"), [(default.DEFAULT_ENGLISH, 1024), (default.DEFAULT_MULTILINGUAL, 768)])
def test_a_shipped_head_fits_one_revision_of_its_model(name, width):
    fitted = json.loads(default.HEADS[name].read_text())
    head = fitted["config"]["asag_head"]
    assert (len(fitted["revision"]), len(head["weights"])) == (40, 2 * width + 2 * head.get("in_parts", False))
