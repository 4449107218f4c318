"""What an answer leaves out, which no highlight in the answer can show."""

from collections import defaultdict
from functools import lru_cache
from statistics import fmean
from typing import Any

import pyarrow as pa
from scipy.special import expit

from asag.data import as_answers
from asag.data.peers import Peers
from asag.grader.interface import Profile, ScoringGrader
from asag.grader.steps import CARRIED, Steps, encode_rows, run_model, scores_in
from asag.tables import ANSWERS, OMISSIONS, Row
from asag.text import clause_spans

_PART = pa.struct(OMISSIONS.field("parts").type.value_type.fields[:-1])
_PAIRS = pa.schema([*map(ANSWERS.field, CARRIED), ("place", pa.int64()), ("reference", pa.int32()), ("part", _PART)])


def find_omissions(grader: ScoringGrader, answers: Any) -> pa.Table:
    """Grades each answer against each clause of a reference alone. A clause that it would fail is missing.

    Of several references, the one that the answer comes nearest to is reported. A grader that does not read
    references cannot tell, and its rows are null.
    """
    answers = as_answers(answers, grader.scale)
    return OMISSION_STEPS.run(grader, answers, Peers(answers))


def _beside_each_clause(grader: Profile, answers: pa.Table, peers: Peers) -> pa.Table:
    pairs = []
    for place, row in enumerate(answers.select(CARRIED).to_pylist()):
        references = row["references"] or () if grader.encoder.inputs != "question" else ()
        clauses = [
            {"references": [part["text"]], "reference": index, "part": part}
            for index, reference in enumerate(references)
            for part in _clauses(reference)
        ]
        # A blank holds the place of an answer that has no clause to meet, and never reaches the model.
        pairs += [row | {"place": place} | clause for clause in clauses or [{"answer": ""}]]
    return encode_rows(grader, pa.Table.from_pylist(pairs, _PAIRS), peers)


@lru_cache(maxsize=4096)
def _clauses(reference: str) -> list[dict[str, Any]]:
    return [{"start": start, "end": end, "text": reference[start:end]} for start, end in clause_spans(reference)]


def _omissions(grader: Profile, pairs: pa.Table, peers: Peers) -> pa.Table:
    by_answer: dict[tuple[str, int], dict[int, list[Row]]] = {}
    rows = pairs.select(["answer_id", "place", "reference", "part"]).to_pylist()
    for row, score in zip(rows, expit(scores_in(grader, pairs)["log_odds"]).tolist(), strict=True):
        references = by_answer.setdefault((row["answer_id"], row["place"]), defaultdict(list))
        if row["part"]:
            references[row["reference"]].append(row["part"] | {"score": score})
    return pa.Table.from_pylist([{"answer_id": key[0]} | _nearest(it) for key, it in by_answer.items()], OMISSIONS)


def _nearest(references: dict[int, list[Row]]) -> dict[str, Any]:
    if not references:
        return {}
    nearest = max(references, key=lambda index: fmean(part["score"] for part in references[index]))
    parts = references[nearest]
    missing = [index for index, part in enumerate(parts) if part["score"] <= 0.5]
    return {"reference": nearest, "parts": parts, "missing": missing}


OMISSION_STEPS = Steps(encode=_beside_each_clause, model=run_model, finish=_omissions)
