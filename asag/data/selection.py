"""The part of the answers that the settings ask for."""

from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from asag.draws import digest
from asag.errors import InputError


def keep_corpus(answers: pa.Table, corpus: str, name: str) -> pa.Table:
    present = sorted(pc.unique(answers["corpus"]).drop_null().to_pylist())
    matching = [each for each in present if each.casefold() == corpus.strip().casefold()]
    if not matching:
        there = f"Its corpora are: {', '.join(present)}." if present else "It names no corpus: set data.corpus to null."
        raise InputError(f"{name} has no corpus {corpus!r}. {there}")
    return answers.filter(pc.is_in(answers["corpus"], pa.array(matching)))


def keep_sample(answers: pa.Table, limit: int) -> pa.Table:
    """At most `limit` answers of each corpus and split. A smaller limit's sample lies within a larger one's."""
    ranked = defaultdict(list)
    for position, row in enumerate(answers.select(["corpus", "split", "answer_id"]).to_pylist()):
        ranked[row["corpus"], row["split"]].append((digest(row["answer_id"]), position))
    return answers.take(sorted(position for group in ranked.values() for _, position in sorted(group)[:limit]))
