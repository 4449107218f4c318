"""ExASAG's table: per-answer overlaps summed up as recall and F1 at each IOU threshold."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from asag.metrics.undefined import mean_of_defined
from asag.tables import Row

# Keyed by the column's suffix, so that `recall_iou_30` needs no quotes in SQL.
THRESHOLDS = {f"iou_{percent}": percent / 100 for percent in (10, 20, 30, 40, 50)}

MATCH_FIELDS = [
    ("answers", pa.int64()),
    ("mean_iou", pa.float64()),
    *((f"{figure}_{suffix}", pa.float64()) for suffix in THRESHOLDS for figure in ("recall", "f1")),
    ("average_precision", pa.float64()),
]

Match = Mapping[str, float | None]


def match(iou: float | None) -> Match:
    """One comparison's figures, named for what their means over answers are."""
    matched = {f"recall_{suffix}": None if iou is None else float(iou > limit) for suffix, limit in THRESHOLDS.items()}
    return {"mean_iou": iou, **matched}


def mean_match(matches: Sequence[Match]) -> Match:
    return {name: mean_of_defined(one[name] for one in matches) for name in matches[0]}


def match_figures(by_answer: Sequence[Match]) -> Row:
    figures: Row = {"answers": len(by_answer), **mean_match(by_answer)}
    for suffix in THRESHOLDS:
        recall = figures[f"recall_{suffix}"]
        # The study's precision is 1 by construction.
        figures[f"f1_{suffix}"] = None if recall is None else 2 * recall / (1 + recall)
    return figures
