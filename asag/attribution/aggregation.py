"""From tokens to words to sentences, as ExASAG defines it."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from asag.attribution.subject import NO_UNIT, Subject
from asag.text import TextSettings, content_key


def word_scores(subject: Subject, token_scores: np.ndarray, how: str) -> list[float | None]:
    """The sum or the mean of each word's tokens. None for a word past the length limit, which the model never read."""
    in_word = subject.word_of_token != NO_UNIT
    owners, size = subject.word_of_token[in_word], len(subject.words)
    scores = np.bincount(owners, token_scores[in_word], minlength=size).astype(float)
    if how == "mean":
        scores /= np.bincount(owners, minlength=size).clip(min=1)
    read_to = subject.encoded.spans[-1][1] if subject.encoded.truncated else len(subject.text)
    return [score if word.start < read_to else None for word, score in zip(subject.words, scores.tolist(), strict=True)]


def sentence_scores(subject: Subject, words: Sequence[float | None], text: TextSettings) -> list[float | None]:
    """The mean over each sentence's content words. None for a sentence that has none."""
    content = [
        (word.start, score)
        for word, score in zip(subject.words, words, strict=True)
        if score is not None and content_key(subject.text[word.start : word.end], text)
    ]
    inside = ([score for place, score in content if start <= place < end] for start, end in subject.sentences)
    return [fmean(scores) if scores else None for scores in inside]


def sentence_totals(subject: Subject, token_scores: np.ndarray) -> list[float | None]:
    """For a method whose players are sentences, where a mean over words would punish a long one."""
    owners = subject.sentence_of_token
    return [float(token_scores[owners == i].sum()) if i in owners else None for i in range(len(subject.sentences))]
