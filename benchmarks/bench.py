"""What every part of the benchmark is given: a model, fixed samples of public data, and a cache."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from asag.data import read_answers
from asag.draws import digest
from asag.grader import model_files
from asag.grader.cross_encoder.fast import prepacked
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.cross_encoder.source import CrossEncoderSource
from asag.grader.settings import GraderSettings
from asag.tables import ANSWERS, TRAIN
from benchmarks.markdown import Figures as Figures
from benchmarks.stock import Stock

STOCK, STOCK_ONEDNN = "stock float32", "stock float32, oneDNN"
LARGE_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"


@dataclass
class Bench:
    """`scale` multiplies every sample's size."""

    model: str
    base_model: str
    data: Path
    out: Path
    scale: float = 1.0
    plain_model: str | None = None

    @cached_property
    def folder(self) -> Path:
        return model_files.model_folder(self.model)

    @cached_property
    def exact(self) -> CrossEncoder:
        return self._load(GraderSettings(precision="float32"))

    @cached_property
    def default(self) -> CrossEncoder:
        return self._load(GraderSettings())

    @cached_property
    def ours(self) -> dict[str, CrossEncoder]:
        return {f"asag {grader.precision}": grader for grader in (self.exact, self.default)}

    @cached_property
    def stock(self) -> dict[str, Stock]:
        """The last is the one that takes every turn."""
        tools = {STOCK: Stock(self.folder)}
        if self.exact.network.packed and prepacked.available(self.exact.device, self.exact.network.dtype):
            tools[STOCK_ONEDNN] = Stock(self.folder, onednn=True)
        return tools

    @cached_property
    def semeval(self) -> pa.Table:
        return read_answers(self.data / "semeval-3way.zip")

    @cached_property
    def short(self) -> pa.Table:
        seen = (pc.field("corpus") == "scientsbank") & pc.field("split").isin(["unseen-answers", "unseen-questions"])
        return self._comparable(self.semeval.filter(seen))

    @cached_property
    def long(self) -> pa.Table:
        return self._comparable(read_answers(self.data / "SAF2_0.zip").filter(pc.field("split") != TRAIN))

    def size(self, full: int) -> int:
        return max(2, round(full * self.scale))

    def sample(self, answers: pa.Table, full: int) -> pa.Table:
        rows = sorted(answers.to_pylist(), key=lambda row: digest("benchmark", row["answer_id"]))
        return as_table(rows[: self.size(full)])

    def cached(self, name: str, key: list[Any], compute: Callable[[], Any]) -> Any:
        """A costly value, computed once for each model and key."""
        file = self.out / "cache" / f"{name}-{digest(self._fingerprint, *key)}.json"
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(compute()))
        return json.loads(file.read_text())

    @cached_property
    def _fingerprint(self) -> str:
        return model_files.fingerprint(self.folder)

    def _load(self, settings: GraderSettings) -> CrossEncoder:
        return CrossEncoderSource(str(self.folder), settings).load(settings, None)

    def _comparable(self, answers: pa.Table) -> pa.Table:
        """Single spaces, and nothing to mend or cut, so that the stock tools and ours read the same tokens."""
        rows = [
            row
            | {"answer": " ".join(row["answer"].split()), "references": [" ".join(" ".join(row["references"]).split())]}
            for row in answers.to_pylist()
        ]
        written = self.exact.tokenizer([row["answer"] for row in rows], add_special_tokens=False)["input_ids"]
        found = zip(rows, self.exact.encoder.encode(rows), written, strict=True)
        return as_table(
            [
                row
                for row, it, ids in found
                if list(it.answer_ids) == ids and it.windows == 1 and not it.context_truncated
            ]
        )


def as_table(rows: list[dict[str, Any]]) -> pa.Table:
    return pa.Table.from_pylist(rows, ANSWERS)
