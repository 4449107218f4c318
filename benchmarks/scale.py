"""How time and the driver's memory grow with the rows of a sweep, on a model so small that it hides nothing."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from transformers import AutoModelForSequenceClassification

from asag.grader.cross_encoder import checkpoint
from asag.runs.folder import RunFolder
from benchmarks.bench import Bench, Figures

_ANSWERS = 10_000
# The sweep grows by answers, which the driver holds. Growing it by seeds would cost the driver less.
_COPIES, _SEEDS = (1, 10), 10
_TINY = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
# The process's own peak, which leaves out Ray's daemons and workers. Linux alone has this file.
_DRIVER = """
import atexit, pathlib
from asag.cli import main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
main()
"""


def growth(bench: Bench) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        data, model, figures = Path(scratch, "answers.parquet"), Path(scratch, "model"), []
        answers = bench.sample(bench.semeval.filter(pc.field("corpus") == "scientsbank"), _ANSWERS)
        _save_tiny_model(bench.folder, model)
        for copies in _COPIES:
            pq.write_table(pa.concat_tables(_copy(answers, number) for number in range(copies)), data)
            run = Path(scratch, f"run-{copies}")
            figures.append({"answers": copies * len(answers), **_sweep(data, model, run, _SEEDS)})
        return [*figures, *(_growth(figures[0], larger) for larger in figures[1:])]


def _growth(small: dict[str, float], large: dict[str, float]) -> dict[str, float]:
    seconds = [sizes["attack_seconds"] + sizes["report_seconds"] for sizes in (small, large)]
    return {
        "answers": large["answers"],
        "times_the_rows": large["rows"] / small["rows"],
        "times_the_seconds": seconds[1] / seconds[0],
        "times_the_attack_peak": large["attack_peak_gb"] / small["attack_peak_gb"],
        "times_the_report_peak": large["report_peak_gb"] / small["report_peak_gb"],
    }


def _copy(answers: pa.Table, number: int) -> pa.Table:
    """With ids and texts of its own, so that no memory of a scored input saves work."""
    for name in ("answer_id", "answer"):
        numbered = pc.binary_join_element_wise(answers[name], str(number), " ")
        answers = answers.set_column(answers.schema.get_field_index(name), name, numbered)
    return answers


def _save_tiny_model(like: Path, folder: Path) -> None:
    config = checkpoint.load_config(like)
    config.update(_TINY)
    torch.manual_seed(0)
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    checkpoint.load_tokenizer(like).save_pretrained(folder)


def _sweep(data: Path, model: Path, run: Path, seeds: int) -> dict[str, float]:
    options = [f"--model={model}", f"--out={run}", "--attack=shuffle", f"--set=attack.seeds={list(range(seeds))}"]
    attack, report = _measure("attack", str(data), *options, "--set=precision=float32"), _measure("report", str(run))
    folder = RunFolder(run)
    files = folder.files("attacks")
    return {
        "rows": folder.dataset("attacks").count_rows(),
        "shards": len(files),
        "megabytes": sum((run / name).stat().st_size for name in files) / 1e6,
        "attack_seconds": attack[0],
        "attack_peak_gb": attack[1],
        "report_seconds": report[0],
        "report_peak_gb": report[1],
    }


def _measure(*arguments: str) -> tuple[float, float]:
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", _DRIVER, *arguments], check=True, capture_output=True, text=True)
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+) kB", done.stdout)
    return time.perf_counter() - started, int(kilobytes) * 1024 / 1e9
