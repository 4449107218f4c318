"""Public data with human rationales, as answers tables."""

import json
import re
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa

from asag.draws import digest
from asag.tables import CORRECT, INCORRECT
from benchmarks.bench import as_table

_MULTIRC_MARKER = re.compile(r"@@@answer|answer@@@")


def word_marks(data: Path) -> pa.Table:
    """The deciding words of SemEval answers, marked for Poulton and Eliens 2021."""
    rows = []
    for item in _items(data / "rationales" / "semeval-words.jsonl"):
        words = list(re.finditer(r"\S+", item["student_answer"]))
        rows.append(
            {
                "answer_id": str(item["row"]),
                "question_id": digest(item["question"]),
                "corpus": item["source"].lower(),
                "question": item["question"],
                "references": [item["reference_answer"]],
                "answer": item["student_answer"],
                "label": CORRECT if item["label"] == CORRECT else INCORRECT,
                "human_rationales": [_mark(*words[index].span()) for index in item["rationale_word_indices"]],
            }
        )
    return as_table(rows)


def multirc(data: Path) -> pa.Table:
    """MultiRC (Khashabi et al. 2018): the passage stands for the answer, and a true hypothesis for the reference."""
    rows = []
    for item in _items(data / "rationales" / "multirc-dev.jsonl"):
        sentences = item["premises"]
        starts = [0, *accumulate(len(sentence) + 1 for sentence in sentences)]
        true = [text for text, entailed in zip(item["hypotheses"], item["entailments"], strict=True) if entailed]
        if true:
            rows.append(
                {
                    "answer_id": digest(item["paragraph_id"], item["question_idx"]),
                    "question_id": item["paragraph_id"],
                    "references": [" ".join(_MULTIRC_MARKER.sub("", true[0]).split())],
                    "answer": "\n".join(sentences),
                    "label": CORRECT,
                    "human_rationales": [_mark(starts[i], starts[i + 1] - 1) for i in item["relevant_sentence_idxs"]],
                }
            )
    return as_table(rows)


def _items(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def _mark(start: int, end: int) -> dict[str, int]:
    return {"start": start, "end": end}
