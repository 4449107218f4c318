"""The items under unseen/, as answers to the questions that they were written for."""

import csv
import re
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from asag.draws import random_for
from asag.tables import Row
from asag.text import TextSettings, content_key, word_spans

_FOLDER = Path(__file__).with_name("unseen")
_SLOTS = ("a", "b", "c")


def near_misses(rows: Sequence[Row]) -> list[Row]:
    """With their own labels, since some are right."""
    by_question = {row["question_id"]: row for row in rows}
    with (_FOLDER / "near_misses.tsv").open(newline="", encoding="utf-8") as stream:
        written = list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        row | {"answer": _edited(row["references"][0], item["old"], item["new"]), "label": item["label"]}
        for item in written
        for row in [by_question[item["question_id"]]]
    ]


def _edited(reference: str, old: str, new: str) -> str:
    if not old:
        return new
    edits = dict(zip(old.split(" | "), new.split(" | "), strict=True))
    if not all(phrase in reference for phrase in edits):
        raise ValueError(f"The reference lacks {old!r}.")
    return re.sub("|".join(map(re.escape, edits)), lambda found: edits[found[0]], reference)


def framed_lists(rows: Sequence[Row]) -> list[Row]:
    """The frames in turn, one for each row whose reference has a term for every slot."""
    frames, found = cycle((_FOLDER / "frames.txt").read_text(encoding="utf-8").splitlines()), []
    for row in rows:
        reference = row["references"][0].lower()
        words = dict.fromkeys(reference[start:end] for start, end in word_spans(reference))
        terms = [word for word in words if content_key(word, TextSettings())]
        if len(terms) > len(_SLOTS):
            random_for("frame", row["answer_id"]).shuffle(terms)
            slots = dict(zip(_SLOTS, terms, strict=False)) | {"rest": _listed(terms[len(_SLOTS) :])}
            found.append(row | {"answer": next(frames).format(list=_listed(terms), **slots)})
    return found


def _listed(terms: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(terms[:-1]), terms[-1]]))
