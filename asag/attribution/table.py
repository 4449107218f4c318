"""The attributions table."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from asag.attribution.aggregation import sentence_scores, sentence_totals, word_scores
from asag.attribution.faithfulness import erasure_scores, top_sentences, top_words
from asag.attribution.methods import find_method, require_method
from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject
from asag.data import as_answers
from asag.data.peers import Peers
from asag.errors import GraderError, InputError
from asag.grader.interface import ScoringGrader
from asag.grader.scores import Score
from asag.grader.steps import Steps
from asag.tables import ATTRIBUTIONS, CORRECT, INCORRECT
from asag.text import TextSettings, require_text_tools
from asag.text.sentences import pick_rationale


def explain(
    grader: ScoringGrader, answers: Any, method: str = "ig", *, text: TextSettings | None = None, **settings: Any
) -> pa.Table:
    """One row for each answer, in the same order. `settings` are those under `explain` in a recipe."""
    for name in {"methods", "splits", "limit", "omissions"} & set(settings):
        raise InputError(f"explain() takes no {name}: it runs one method on the answers that it is given.")
    text, chosen = text or TextSettings(), ExplainSettings.checked(settings)
    require_method(grader.abilities, method, chosen)
    require_text_tools(text)
    answers = as_answers(answers, grader.scale)
    return explaining_steps(method, chosen, text).run(grader, answers, Peers(answers))


def explaining_steps(method: str, settings: ExplainSettings, text: TextSettings) -> Steps:
    """One step, since what an explainer asks of the model next depends on what it was told last."""
    return Steps(model=partial(_explain, method=method, settings=settings, text=text))


def _explain(
    grader: ScoringGrader, answers: pa.Table, peers: Peers, method: str, settings: ExplainSettings, text: TextSettings
) -> pa.Table:
    rows = answers.to_pylist()
    encoded = grader.encoder.encode(rows)
    scores = grader.score(rows, encoded)
    subjects = [
        Subject(row["answer"], it, score.log_odds, score.passes)
        for row, it, score in zip(rows, encoded, scores, strict=True)
    ]
    attributions = _attribute(grader, subjects, method, settings)
    shared = {
        "method": method,
        "variant": settings.variant(*find_method(method).settings),
        "target": grader.scale.explained,
    }
    results = [
        shared | {"answer_id": row["answer_id"]} | _describe(subject, score, attribution, settings, text)
        for row, subject, score, attribution in zip(rows, subjects, scores, attributions, strict=True)
    ]
    if settings.faithfulness:
        _add_faithfulness(grader, subjects, results)
    return pa.Table.from_pylist(results, ATTRIBUTIONS)


def _attribute(
    grader: ScoringGrader, subjects: Sequence[Subject], method: str, settings: ExplainSettings
) -> list[Attribution]:
    """The explainer sees each distinct input once, and never a blank one."""
    distinct = {(subject.text, subject.encoded.input): subject for subject in subjects if subject.encoded.spans}
    attributions = find_method(method).load()(grader, list(distinct.values()), settings) if distinct else []
    found = dict(zip(distinct, attributions, strict=True))
    for key, attribution in found.items():
        if np.shape(attribution.scores) != (len(distinct[key].encoded.spans),):
            raise InputError(f"The method {method} must give one score for each of the answer's tokens.")
        if not np.isfinite(attribution.scores).all():
            raise GraderError(f"The method {method} gave a score that is not a finite number (NaN or infinity).")
    return [
        found.get((subject.text, subject.encoded.input), Attribution(np.zeros(0), subject.output, 0))
        for subject in subjects
    ]


def _describe(
    subject: Subject, score: Score, attribution: Attribution, settings: ExplainSettings, text: TextSettings
) -> dict[str, Any]:
    tokens = np.asarray(attribution.scores, dtype=float)
    words = word_scores(subject, tokens, settings.word_score)
    sentences = sentence_totals(subject, tokens) if attribution.of_sentences else sentence_scores(subject, words, text)
    return {
        "predicted": score.predicted,
        "tokens": _scored_spans(subject.text, subject.encoded.spans, tokens.tolist()),
        "words": _scored_spans(subject.text, subject.words, words),
        "sentences": _scored_spans(subject.text, subject.sentences, sentences),
        "rationale": pick_rationale(sentences, CORRECT if score.passes else INCORRECT, settings.sentences),
        "output": subject.output,
        "baseline_output": attribution.baseline_output,
        "delta": tokens.sum() - (subject.output - attribution.baseline_output),
        "evaluations": attribution.evaluations,
        "capped": attribution.capped,
        "truncated": score.truncated,
    }


def _scored_spans(text: str, spans: Iterable[tuple[int, int]], scores: Iterable[float | None]) -> list[dict[str, Any]]:
    return [
        {"start": start, "end": end, "text": text[start:end], "score": score}
        for (start, end), score in zip(spans, scores, strict=True)
    ]


def _add_faithfulness(grader: ScoringGrader, subjects: Sequence[Subject], results: list[dict[str, Any]]) -> None:
    pairs = list(zip(subjects, results, strict=True))
    selections = {
        "word": [top_words(subject, [word["score"] for word in result["words"]]) for subject, result in pairs],
        "sentence": [top_sentences(subject, result["rationale"]) for subject, result in pairs],
    }
    for level, chosen in selections.items():
        for result, figures in zip(results, erasure_scores(grader, subjects, chosen), strict=True):
            result[f"{level}_comprehensiveness"], result[f"{level}_sufficiency"] = figures
