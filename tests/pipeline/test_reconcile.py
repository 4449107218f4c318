from asag.pipeline.reconcile import reconcile, record_stages, record_unfinished
from asag.pipeline.request import check_request, order_for
from asag.recipe import Recipe
from asag.runs.folder import RunFolder
from asag.runs.manifest import read_manifest
from tests.tiny_models import COURSE


def test_overwrite_with_another_recipe_discards_only_the_stage_asked_for(finished_run, tmp_path):
    run = RunFolder(finished_run)
    before = read_manifest(run)
    order = order_for(run, ["explain"], "fast", {"data.path": str(COURSE), "explain.sentences": 2})

    reconcile(run, read_manifest(run), check_request(order, tmp_path), overwrite=True, check_executor=list)

    left = {path.name for path in finished_run.iterdir()}
    assert left == {
        ".lock",
        ".ledger.lock",
        "final_grades",
        "attack_attributions",
        "manifest.json",
        "answers",
        "roles",
        "trials",
        "model",
        "scale",
        "grades",
        "thresholds",
        "attacks",
    }
    after = read_manifest(run)
    assert after.model == before.model
    assert after.settings["explain"]["sentences"] == 2
    for kept in ("train", "attack", "note", "precision"):
        assert after.settings[kept] == before.settings[kept] != Recipe().model_dump()[kept]


def test_a_run_is_called_incomplete_until_the_task_that_was_stopped_has_ended(cli, finished_run, demo, without_ray):
    run = RunFolder(finished_run)
    manifest = read_manifest(run)
    request = check_request(order_for(run, ["explain"], None, {}), finished_run.parent)
    ig, *others = request.tasks
    record_unfinished(run, manifest, request.tasks, {0})
    record_stages(run, manifest, request, {"explain"})
    record_unfinished(run, manifest, others, set())

    warning = f"incomplete: a job was stopped or is still at work ({ig.name})."
    assert warning in cli("evaluate", run).out
    assert warning not in cli("export", run, "--to", finished_run.parent / "grades.csv").out
    cli("report", run)
    assert warning in (finished_run / "report.html").read_text()

    # Every shard is there, as when a job dies just after its last.
    again = cli(*demo.arguments, "--out", run)
    assert (again.status, "incomplete" in again.out) == (0, False)


def test_a_run_whose_training_was_stopped_is_called_incomplete(finished_run):
    manifest = read_manifest(RunFolder(finished_run))
    assert "incomplete" not in manifest.note
    manifest.model = None
    assert "at work (train)" in manifest.note


def test_keys_in_a_uri_are_not_stored(finished_run):
    run = RunFolder(finished_run)
    manifest = read_manifest(run)
    manifest.model.source = manifest.settings["model"] = "s3://KEY:SE/CRET@bucket/model"
    manifest.settings["data"]["path"] = "s3://KEY:SE/CRET@bucket/answers.csv?region=x"
    manifest.save(run)
    assert "CRET" not in (finished_run / "manifest.json").read_text()
    assert read_manifest(run).settings["data"]["path"] == "s3://bucket/answers.csv?region=x"
