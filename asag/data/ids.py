"""Ids that come from a row's content, so that a re-sorted file keeps them."""

from functools import lru_cache
from unicodedata import normalize

from asag.draws import digest
from asag.tables import Row


def derive_question_id(question: str | None, references: list[str]) -> str:
    return _question_id(question, *references)


@lru_cache(maxsize=1024)
def _question_id(question: str | None, *references: str) -> str:
    # The references count too, since different questions share prompts such as "Explain your reasoning."
    return "q-" + digest(_words(question or ""), sorted(map(_words, references)))


def _words(text: str) -> list[str]:
    return normalize("NFC", text).split()


def derive_answer_id(row: Row) -> str:
    # Grades are left out, so that marking an answer later does not change its id.
    identity = [row["student_id"]] if row["student_id"] is not None else [row["split"], row["answer"]]
    return "a-" + digest(row["corpus"], row["question_id"], row["attempt"], identity)


def order_by_content(row: Row) -> str:
    """Sorts rows that derive the same id. Unlabelled ones come last, so that they do not take graded ones' ids."""
    return f"{int(row['label'] is None)}{digest(row)}"
