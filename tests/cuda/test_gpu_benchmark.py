"""The GPU benchmark's own logic, but for the parts that start Ray."""

import json
import math

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from benchmarks.gpu import __main__ as command
from benchmarks.gpu import jobs
from benchmarks.gpu.checks import at_least
from benchmarks.stock import BatchedStock, Stock
from tests.test_benchmark import DATA, needs_data
from tests.tiny_models import answers_of


def run(tmp_path, model, data, *parts):
    result = CliRunner().invoke(
        command.app, [*parts, "--tiny", f"--data={data}", f"--model={model}", f"--out={tmp_path}"]
    )
    figures = [row for part in parts for row in json.loads((tmp_path / f"{part}.json").read_text())["figures"]]
    return result.exit_code, {row["check"]: row for row in figures}


@needs_data
def test_a_tiny_run_times_the_passes_and_every_peer(tiny_model, tmp_path):
    status, figures = run(tmp_path, tiny_model(max_tokens=512), DATA, "shortcuts", "peers")
    assert status == 0, figures
    assert figures["small: the packed pass is on"]["result"] == "passed"
    assert sum(name.endswith("speed-up") for name in figures) == 4


def test_a_missed_target_or_an_error_fails_the_command_and_loses_no_figure(tiny_model, tmp_path, monkeypatch):
    def broken(setup):
        yield at_least("met", 2, 1)
        raise RuntimeError

    monkeypatch.setitem(command.PARTS, "busy", broken)
    monkeypatch.setitem(command.PARTS, "peers", lambda setup: [at_least("missed", math.nan, 1)])
    status, figures = run(tmp_path, tiny_model(), tmp_path, "busy", "peers")
    assert (status, [row["result"] for row in figures.values()]) == (1, ["passed", "FAILED", "FAILED"])


def test_the_busy_share_leaves_out_the_start_and_the_end():
    assert jobs.busy_share({1: 0.0, 2: 1.0, 3: 0.5, 4: 0.0}, stored=[3.5, 1.5, 2]) == 0.75


def test_the_batched_peers_give_what_the_stock_tools_give_one_answer_at_a_time(tiny_model):
    rows = answers_of("the bulb is broken and gives no light", "no", "the sun").to_pylist()
    batched, alone = BatchedStock(tiny_model("bert")), Stock(tiny_model("bert"))
    batched.model.load_state_dict(alone.model.state_dict(), assign=True)
    for row, found in zip(rows, batched.all_integrated_gradients(rows, 2), strict=True):
        assert found[np.flatnonzero(found)] == pytest.approx(alone.integrated_gradients(row), abs=1e-4)
    inputs = (alone.tokenizer(row["answer"], row["references"][0], return_tensors="pt") for row in rows)
    expected = torch.cat([alone._log_odds(it) for it in inputs]).tolist()
    assert batched.all_log_odds(rows, 2) == pytest.approx(expected, abs=1e-4)
