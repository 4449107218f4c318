"""One cell, as people type it, to one value."""

import ast
import json
import math
import re
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

from asag.data.columns import plain
from asag.data.label_sets import find_label, set_with
from asag.data.records import shown
from asag.errors import InputError
from asag.tables import CORRECT, DEV, INCORRECT, TEST, TRAIN

_SPLIT_SYNONYMS = {
    TRAIN: ("training",),
    DEV: ("development", "validation", "valid", "val"),
    TEST: ("testing",),
    "unseen-answers": ("ua", "test-ua", "unseen-answer", "test-unseen-answers"),
    "unseen-questions": ("uq", "test-uq", "unseen-question", "test-unseen-questions"),
    "unseen-domains": ("ud", "test-ud", "unseen-domain", "test-unseen-domains"),
}
SPLITS = {plain(name): split for split, synonyms in _SPLIT_SYNONYMS.items() for name in (split, *synonyms)}

_LABEL_SYNONYMS = {
    CORRECT: ("true", "t", "yes", "y", "right", "pass", "passed", "satisfactory", "✓", "✔"),
    INCORRECT: ("false", "f", "no", "n", "wrong", "fail", "failed", "unsatisfactory", "not correct", "✗", "✘"),
}
_LABELS = {name: label for label, synonyms in _LABEL_SYNONYMS.items() for name in (label, *synonyms)}
_BINARY = re.compile(r"([01])([.,]0+)?")

# What R, pandas and people write for a missing grade. In a column of text these are text.
_NO_VALUE = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_COMMA_COULD_GROUP = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_OUT_OF = re.compile(r"(?P<points>[^/]*\d)\s*/\s*(?P<out_of>\d[^/]*)")
# East Asian keyboards type these. Full NFKC would go too far: it reads 2² as 22.
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_MAX_ATTEMPT = 2**31 - 1


class Score(NamedTuple):
    points: float | None
    out_of: float | None


def verbatim(column: str, value: Any) -> str:
    """The cell as text, untrimmed; empty where it is missing."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    # pandas turns a column of whole numbers into floats as soon as one is missing.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            return value.decode()
    if isinstance(value, list | tuple | dict | bytes):
        raise InputError(f"the {column} {shown(value)} is not text.")
    return str(value)


def text(column: str, value: Any) -> str | None:
    return None if value is None else verbatim(column, value).strip() or None


def structure(cell: str) -> Any:
    """The list or mapping that a cell spells in JSON, or as pandas writes one; otherwise None."""
    if cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return _encodable(json.loads(cell))
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _encodable(ast.literal_eval(cell))
    return None


def _encodable(value: Any) -> Any:
    json.dumps(value, ensure_ascii=False).encode()
    return value


def references(given: dict[str, Any]) -> list[str]:
    listed = given.get("references")
    # Only the plural column is parsed: in a programming course, one reference may well look like a list.
    if isinstance(listed, str) and isinstance(parsed := structure(listed.strip()), list):
        listed = parsed if all(isinstance(item, str) for item in parsed) else listed
    values = [given.get("reference"), listed, *given.get("numbered_references", [])]
    flat = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return [reference for item in flat if (reference := text("reference", item))]


def student_id(given: dict[str, Any]) -> str | None:
    return next(filter(None, (text(name, given.get(name)) for name in ("student_id", "email", "name"))), None)


def split(value: Any) -> str | None:
    name = text("split", value)
    return name and SPLITS.get(plain(name), name)


def label_word(value: Any) -> str | None:
    return _LABELS.get(" ".join((_unless_missing("label", value) or "").split()).removesuffix("."))


def own_label(value: Any, labels: list[str]) -> str | None:
    if found := find_label(verbatim("label", value), labels):
        return found
    if _unless_missing("label", value) is not None:
        raise InputError(f"unknown label {shown(value)}. The labels are {', '.join(labels)}.")
    return None


def label(value: Any) -> str | None:
    if value in (CORRECT, INCORRECT):
        return value
    if (typed := _unless_missing("label", value)) is None:
        return None
    if binary := _BINARY.fullmatch(typed):
        return CORRECT if binary[1] == "1" else INCORRECT
    if word := label_word(typed):
        return word
    if named := set_with(typed):
        raise InputError(f"unknown label {shown(value)}. For SemEval's labels, give --set data.labels={named}.")
    raise InputError(
        f"unknown label {shown(value)}. Use correct or incorrect, or leave it blank. "
        "If the column holds scores, say so with --column score=HEADER. "
        "For labels of your own, list them from worst to best, as in --set 'data.labels=[poor,fair,good]'."
    )


def number(column: str, value: Any) -> float | None:
    if (typed := _unless_missing(column, value)) is None:
        return None
    typed = typed.replace("−", "-")
    if _COMMA_COULD_GROUP.fullmatch(typed):
        raise InputError(
            f"the {column} {shown(value)} is ambiguous. Write {typed.replace(',', '.')} or {typed.replace(',', '')}."
        )
    if not _NUMBER.fullmatch(typed) or not math.isfinite(parsed := float(typed.replace(",", "."))):
        raise InputError(f"the {column} {shown(value)} is not a number. Correct it, or rename its column.")
    return parsed


def score(value: Any) -> Score:
    """The score, and the maximum where the cell gives that too, as `3/4` and `75%` do."""
    typed = _unless_missing("score", value) or ""
    if typed.endswith("%"):
        return Score(number("score", typed[:-1]), 100.0)
    if parts := _OUT_OF.fullmatch(typed):
        return Score(number("score", parts["points"]), number("max_score", parts["out_of"]))
    return Score(number("score", value), None)


def attempt(value: Any) -> int | None:
    parsed = number("attempt", value)
    if parsed is None:
        return None
    if not parsed.is_integer() or not 0 <= parsed <= _MAX_ATTEMPT:
        raise InputError(f"the attempt {shown(value)} is not a whole number from 0 to {_MAX_ATTEMPT:,}.")
    return int(parsed)


def _unless_missing(column: str, value: Any) -> str | None:
    if value is None:
        return None
    typed = verbatim(column, value).translate(_FULL_WIDTH).strip().casefold()
    return typed if typed and typed not in _NO_VALUE else None
