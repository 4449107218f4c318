"""Fine-tuning, beside the transformers Trainer with the same loss, optimiser, schedule and frozen embeddings."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import torch
import torch.nn.functional as F
import transformers

from asag.grader import hardware, model_files, pretrained
from asag.grader.cross_encoder import checkpoint
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.settings import GraderSettings
from asag.tables import CORRECT, TRAIN, Row
from asag.training.fine_tuning import FineTuning, dev_figures
from asag.training.settings import TrialSettings
from benchmarks.bench import STOCK, Bench, Figures
from benchmarks.race import Result, measuring, speed
from benchmarks.stock import log_odds

_SEEDS = (1, 2, 3)
_TRAIN_ROWS, _DEV_ROWS = 480, 320


def training(bench: Bench) -> Figures:
    rows = _sample(bench, _TRAIN_ROWS + _DEV_ROWS)
    train, dev = rows[: bench.size(_TRAIN_ROWS)], rows[bench.size(_TRAIN_ROWS) :]
    base = model_files.model_folder(bench.base_model)
    results: dict[str, Result] = defaultdict(Result)
    # The Trainer imports much on its first use, which is no part of its speed.
    _with_trainer(base, train[:2], TrialSettings(epochs=1), Result())
    for seed in _SEEDS:
        settings = TrialSettings(seed=seed, epochs=1, robust=False)
        results[STOCK].outputs.append(dev_figures(_with_trainer(base, train, settings, results[STOCK]), dev)[1])
        for name, like in bench.ours.items():
            grader = CrossEncoder.open(base, GraderSettings(precision=like.precision))
            with measuring(results[name], grader):
                # The Trainer is not timed on dev data, so ours gets a token amount.
                list(FineTuning(grader, train, dev[:2], settings))
            results[name].outputs.append(dev_figures(grader, dev)[1])
    return [
        speed(results, name, bench, len(train) * len(_SEEDS))
        | {"dev_macro_f1": [round(f1, 3) for f1 in result.outputs]}
        for name, result in results.items()
    ]


def robust_cost(bench: Bench) -> Figures:
    """An epoch of each kind in turn, with a tenth as many dev answers, and the making of the drills."""
    train = _sample(bench, _TRAIN_ROWS)
    base, results = model_files.model_folder(bench.base_model), {False: Result(), True: Result()}
    for seed in _SEEDS:
        for robust, result in results.items():
            grader = CrossEncoder.open(base, GraderSettings())
            with measuring(result, grader):
                settings = TrialSettings(seed=seed, epochs=1, robust=robust)
                list(FineTuning(grader, train, train[: 1 + len(train) // 10], settings))
    plain, robust_seconds = (sum(result.seconds) for result in results.values())
    return [{"plain_seconds": plain, "robust_seconds": robust_seconds, "ratio": robust_seconds / plain}]


def _sample(bench: Bench, full: int) -> list[Row]:
    pool = bench.semeval.filter((pc.field("corpus") == "scientsbank") & (pc.field("split") == TRAIN))
    return bench.sample(pool, full).to_pylist()


def _with_trainer(base: Path, rows: Sequence[Row], settings: TrialSettings, result: Result) -> CrossEncoder:
    tokenizer, model = pretrained.load_tokenizer(base), checkpoint.load_model(base)
    model.get_input_embeddings().requires_grad_(False)
    positive = checkpoint.positive_class(model.config)

    def loss(outputs: Any, labels: torch.Tensor, num_items_in_batch: Any = None) -> torch.Tensor:
        return F.binary_cross_entropy_with_logits(log_odds(outputs.logits, positive), labels.float())

    with tempfile.TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            num_train_epochs=settings.epochs,
            per_device_train_batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            weight_decay=settings.weight_decay,
            warmup_steps=settings.warmup,
            train_sampling_strategy="group_by_length",
            seed=settings.seed,
            save_strategy="no",
            logging_strategy="no",
            disable_tqdm=True,
            dataloader_pin_memory=torch.cuda.is_available(),
            report_to="none",
        )
        examples = [
            {**tokenizer(row["answer"], row["references"][0], truncation=True), "label": int(row["label"] == CORRECT)}
            for row in rows
        ]
        trainer = transformers.Trainer(
            model, arguments, train_dataset=examples, processing_class=tokenizer, compute_loss_func=loss
        )
        trainer.remove_callback(transformers.PrinterCallback)
        with measuring(result, None):
            trainer.train()
    return CrossEncoder(model, tokenizer, GraderSettings(), hardware.best_device())
