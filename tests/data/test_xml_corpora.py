import zipfile
from collections import Counter
from pathlib import Path

import pytest

from asag.data import limits, read_answers
from asag.errors import InputError

SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def question(answers):
    return (
        '<question id="q1"><questionText>Why?</questionText><referenceAnswers>'
        "<referenceAnswer>Heat.</referenceAnswer><referenceAnswer>Warmth.</referenceAnswer>"
        f"</referenceAnswers><studentAnswers>{answers}</studentAnswers></question>"
    )


def semeval(answer_id, accuracy):
    return question(f'<studentAnswer id="{answer_id}" accuracy="{accuracy}"> hot &amp; dry</studentAnswer>')


def saf(score, verdict):
    return question(
        f'<studentAnswer id="1"><response>Hot.</response><response_feedback>Hm.</response_feedback>'
        f"<score>{score}</score><verification_feedback>{verdict}</verification_feedback></studentAnswer>"
    )


SEMEVAL = {
    "training/2way/beetle/q.xml": semeval("a", "correct"),
    "training/3way/beetle/q.xml": semeval("a", "correct"),
    "test/2way/sciEntsBank/test-unseen-domains/q.xml": semeval("b", "incorrect"),
    "test/3way/sciEntsBank/test-unseen-domains/q.xml": semeval("b", "contradictory"),
    "__MACOSX/training/2way/beetle/._q.xml": "not XML",
}


@pytest.fixture(params=["zip", "folder"])
def store(request, tmp_path):
    def as_zip(documents):
        with zipfile.ZipFile(tmp_path / "corpus.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in documents.items():
                archive.writestr(name, content)
        return tmp_path / "corpus.zip"

    def as_folder(documents):
        for name, content in documents.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        return tmp_path

    return as_zip if request.param == "zip" else as_folder


def columns(table, *names):
    return sorted(tuple(row.values()) for row in table.select(names).to_pylist())


def test_semeval_is_read_once_with_splits_and_corpora_from_its_folders(store):
    assert columns(read_answers(store(SEMEVAL)), "answer_id", "corpus", "split", "label", "answer", "references") == [
        ("a", "beetle", "train", "correct", " hot & dry", ["Heat.", "Warmth."]),
        ("b", "scientsbank", "unseen-domains", "incorrect", " hot & dry", ["Heat.", "Warmth."]),
    ]


@pytest.mark.parametrize("subfolder", ["test", "test/3way/sciEntsBank/test-unseen-domains"])
def test_a_subfolder_keeps_its_split_and_corpus(store, subfolder):
    answers = read_answers(store(SEMEVAL) / subfolder)
    assert columns(answers, "corpus", "split", "label") == [("scientsbank", "unseen-domains", "incorrect")]


def test_saf_is_correct_against_the_rest_and_out_of_the_highest_score(store):
    source = store({"training/q.xml": saf(2.5, "Correct"), "unseen_answers/q.xml": saf(2, "Partially correct")})
    assert columns(read_answers(source), "answer_id", "corpus", "answer", "label", "score", "max_score") == [
        ("train/1", "saf", "Hot.", "correct", 2.5, 2.5),
        ("unseen-answers/1", "saf", "Hot.", "incorrect", 2, 2.5),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<question>", "cannot be read as XML.*line 1"),
        ("<quiz/>", "is not SemEval or SAF XML"),
        ('<!DOCTYPE q [<!ENTITY a "aaa">]>' + semeval("a", "correct"), "cannot be read as XML"),
        (semeval("a", "so-so"), "answer 1: unknown label 'so-so'"),
        (saf("many", "Correct"), "answer 1: the score 'many'"),
    ],
)
def test_a_bad_document_is_named(store, content, message):
    with pytest.raises(InputError, match=rf"training/q\.xml.*{message}"):
        read_answers(store({"training/q.xml": content}))


def test_a_corpus_that_unpacks_past_the_limit_is_refused(store, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 5_000)
    with pytest.raises(InputError, match="6,000 bytes, past the limit"):
        read_answers(store({"a.xml": " " * 3_000, "b.xml": " " * 3_000}))


PUBLISHED_COUNTS = {
    "semeval-3way.zip": {
        ("beetle", "train"): 3941,
        ("beetle", "unseen-answers"): 439,
        ("beetle", "unseen-questions"): 819,
        ("scientsbank", "train"): 4969,
        ("scientsbank", "unseen-answers"): 540,
        ("scientsbank", "unseen-questions"): 733,
        ("scientsbank", "unseen-domains"): 4562,
    },
    "SAF2_0.zip": {("saf", "train"): 2127, ("saf", "unseen-answers"): 375, ("saf", "unseen-questions"): 479},
}


@pytest.mark.parametrize("name", PUBLISHED_COUNTS)
def test_the_real_corpora_have_their_published_sizes(name):
    if not (SHARED_DATA / name).exists():
        pytest.skip(f"{name} is not in ../shared/data, and the corpora are not part of the repository")
    answers = read_answers(SHARED_DATA / name)
    assert Counter(columns(answers, "corpus", "split")) == PUBLISHED_COUNTS[name]
    assert set(answers["label"].to_pylist()) == {"correct", "incorrect"}
