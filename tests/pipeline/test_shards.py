import random

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import asag
from asag.grader.steps import Steps, unchanged
from asag.pipeline.shards import find_backlog, plan_bundles
from asag.pipeline.tasks import Selection, Task
from asag.runs.answers import append_answers
from asag.runs.folder import RunFolder

NOTHING = Steps(model=unchanged)


def run_of(folder, count):
    ids = [f"a{number:06}" for number in range(count)]
    answers = asag.read_answers(pa.table({"answer_id": ids[:1], "answer": ["a"], "reference": ["r"]})).take([0] * count)
    run = RunFolder(folder)
    append_answers(run, ds.dataset(answers.set_column(0, answers.schema.field("answer_id"), pa.array(ids))))
    return run


def bundles_of(run, tasks, gpus=0):
    return plan_bundles([find_backlog(run, tasks)], gpus)


def test_a_hundred_thousand_answers_give_work_to_each_of_64_actors_and_fill_a_single_gpu(tmp_path):
    run, grading = run_of(tmp_path, 100_000), [Task("grade", "grades", NOTHING)]
    for gpus in (0, 64):
        bundles = bundles_of(run, grading, gpus)
        assert len(bundles) >= 2 * 64
        assert max(bundle.passes for bundle in bundles) < 100_000 / 64 / 2
    on_one = bundles_of(run, grading, gpus=1)
    assert len(on_one) >= 2 * 15
    assert min(bundle.passes for bundle in on_one) > 1500


@pytest.mark.parametrize("seed", range(5))
def test_every_chosen_answer_is_in_exactly_one_shard_of_each_task(tmp_path, seed):
    draws = random.Random(seed)
    count = draws.randint(1, 20_000)
    limits = [draws.choice([None, draws.randint(1, 300)]) for _ in range(4)]
    tasks = [
        Task("attack", "attacks", NOTHING, str(place), answers=Selection(limit=limit), passes=draws.choice([1, 50]))
        for place, limit in enumerate(limits)
    ]
    bundles = bundles_of(run_of(tmp_path, count), tasks, gpus=seed % 2)
    for place, limit in enumerate(limits):
        mine = [bundle for bundle in bundles for shard in bundle.shards if shard.task == place]
        ids = np.concatenate([RunFolder(tmp_path).read_table(it.file)["answer_id"].take(it.rows) for it in mine])
        assert len(ids) == len(set(ids)) == min(limit or count, count)


def test_one_worker_explains_an_answer_by_every_method(tmp_path):
    costs = {"ig": 100, "occlusion": 30, "random": 10}
    tasks = [
        Task("explain", "attributions", NOTHING, name, passes=it, shares_inputs=True) for name, it in costs.items()
    ]
    bundles = bundles_of(run_of(tmp_path, 200), tasks)
    assert len(bundles) > 10
    assert all([shard.task for shard in bundle.shards] == [0, 1, 2] for bundle in bundles)
