"""SemEval-2013 Task 7 and SAF, which share a layout: one XML file a question, in folders that name the split."""

import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from asag.data import cells
from asag.data.columns import plain
from asag.data.label_sets import find_label
from asag.data.limits import check_bytes
from asag.data.records import Record, reported_at
from asag.data.settings import DataSettings
from asag.data.storage import StoredFile, is_hidden
from asag.errors import InputError
from asag.tables import INCORRECT

_SAF = "saf"
_SEMEVAL_CORPORA = ("beetle", "scientsbank")
_SEMEVAL_VERSIONS = ("2way", "3way", "5way")
# Both corpora define their two-way task as "correct" against the rest.
_FINER_LABELS = {"contradictory", "partiallycorrectincomplete", "irrelevant", "nondomain", "partiallycorrect"}
# As in training/2way/beetle. Folders further up are the user's own, and say nothing about the data.
_MEANINGFUL_FOLDERS = 3


class _Document(NamedTuple):
    name: str
    path: str
    read: Callable[[], bytes]

    @property
    def folders(self) -> list[str]:
        """Nearest first."""
        return [plain(part) for part in reversed(PurePosixPath(self.path).parent.parts[-_MEANINGFUL_FOLDERS:])]


def read_xml_files(files: Sequence[StoredFile], settings: DataSettings) -> list[Record]:
    return _read_documents([_Document(file.name, file.path, file.read) for file in files], settings)


def read_zip(file: StoredFile, settings: DataSettings, inner_folder: str = "") -> list[Record]:
    try:
        with zipfile.ZipFile(io.BytesIO(file.read())) as archive:
            members = [
                member
                for member in sorted(archive.infolist(), key=lambda member: member.filename)
                if member.filename.lower().endswith(".xml")
                and not is_hidden(member.filename)
                and PurePosixPath(member.filename).is_relative_to(inner_folder)
            ]
            if not members:
                place = f" under {inner_folder}" if inner_folder else ""
                raise InputError(f"{file.name} holds no SemEval or SAF XML files{place}. To read a table, unzip it.")
            # zipfile never yields more than a member's declared size, so the declared sizes bound the expansion.
            check_bytes(f"{file.name}, unpacked,", sum(member.file_size for member in members))
            return _read_documents(
                [_Document(f"{file.name}/{m.filename}", m.filename, partial(archive.read, m)) for m in members],
                settings,
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{file.name} cannot be read as a zip file: {error}") from error


def _read_documents(documents: list[_Document], settings: DataSettings) -> list[Record]:
    # SemEval repeats every answer in each version, so only the coarsest one that has enough labels is read.
    at_hand = [version for version in _SEMEVAL_VERSIONS if any(version in each.folders for each in documents)]
    versions = sorted(at_hand, key=lambda version: int(version.removesuffix("way")) < len(settings.credits))
    repeats = set(versions[1:])
    records = [record for each in documents if repeats.isdisjoint(each.folders) for record in _read_question(each)]
    for _, row in records:
        row["label"] = _coarsened(row["label"], settings)
    _add_max_scores([record for record in records if record.cells["corpus"] == _SAF])
    return records


def _read_question(document: _Document) -> Iterator[Record]:
    content = document.read()
    try:
        root = ElementTree.fromstring(content)
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{document.name} cannot be read as XML: {error}") from error
    if root.tag != "question" or root.find("studentAnswers") is None:
        raise InputError(f"{document.name} is not SemEval or SAF XML: it has no <question> with <studentAnswers>.")
    split = next((cells.SPLITS[folder] for folder in document.folders if folder in cells.SPLITS), None)
    question = {
        "question_id": root.get("id"),
        "question": _text(root.find("questionText")),
        "references": [_text(reference) for reference in root.iter("referenceAnswer")],
        "split": split,
    }
    corpus = _semeval_corpus(document, root)
    for number, element in enumerate(root.iter("studentAnswer"), start=1):
        answer = _semeval_answer(element, corpus) if element.find("response") is None else _saf_answer(element, split)
        yield Record(f"{document.name}, answer {number}", question | answer)


def _semeval_corpus(document: _Document, root: Element) -> str | None:
    by_attributes = "beetle" if "qtype" in root.attrib else "scientsbank" if "module" in root.attrib else None
    return next((folder for folder in document.folders if folder in _SEMEVAL_CORPORA), by_attributes)


def _semeval_answer(element: Element, corpus: str | None) -> dict[str, Any]:
    return {
        "answer_id": element.get("id"),
        "corpus": corpus,
        "answer": _text(element),
        "label": element.get("accuracy", ""),
    }


def _saf_answer(element: Element, split: str | None) -> dict[str, Any]:
    given_id = element.get("id")
    return {
        # SAF gives the same id to different answers in different splits.
        "answer_id": f"{split}/{given_id}" if split and given_id else given_id,
        "corpus": _SAF,
        "answer": _text(element.find("response")),
        "label": _text(element.find("verification_feedback")),
        "score": _text(element.find("score")),
    }


def _add_max_scores(records: list[Record]) -> None:
    """SAF states no maximum, and it differs by question."""
    highest: dict[str, float] = defaultdict(float)
    for where, row in records:
        with reported_at(where):
            highest[row["question_id"]] = max(highest[row["question_id"]], cells.number("score", row["score"]) or 0)
    for _, row in records:
        row["max_score"] = highest[row["question_id"]] or None


def _coarsened(label: str, settings: DataSettings) -> str:
    return INCORRECT if plain(label) in _FINER_LABELS and not find_label(label, settings.own_labels) else label


def _text(element: Element | None) -> str:
    return "" if element is None else "".join(element.itertext())
