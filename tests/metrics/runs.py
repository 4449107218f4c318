"""Builds run tables for the tests of the metrics and of the report."""

import json
import random

import pyarrow as pa

from asag.tables import SCHEMAS, TIMINGS
from asag.text import sentence_spans, word_spans
from asag.text.sentences import pick_rationale

LABEL = {"c": "correct", "i": "incorrect", "-": None}


def run_of(**rows):
    return {name: pa.Table.from_pylist(table, SCHEMAS.get(name, TIMINGS)) for name, table in rows.items()}


def only(table, **wanted):
    [row] = [row for row in table.to_pylist() if all(row[key] == value for key, value in wanted.items())]
    return row


def mark(answer, phrase, marker=None):
    start = answer.index(phrase)
    return {"start": start, "end": start + len(phrase), "marker": marker}


def scored(answer, spans, scores):
    return [
        {"start": span.start, "end": span.end, "text": answer[span.start : span.end], "score": score}
        for span, score in zip(spans, scores, strict=True)
    ]


def attribution(answer_id, answer, word_scores, sentence_scores, predicted="correct", method="ig", **columns):
    return {
        "answer_id": answer_id,
        "method": method,
        "variant": "default",
        "predicted": predicted,
        "words": scored(answer, word_spans(answer), word_scores),
        "sentences": scored(answer, sentence_spans(answer), sentence_scores),
        "rationale": pick_rationale(sentence_scores, predicted, 1),
        **columns,
    }


def whole_run(size=120):
    """Every table, filled with seeded noise."""
    draw = random.Random(0)
    sentences = [
        "The bulb lights because the circuit is closed.",
        "Current flows from one terminal to the other.",
        "A gap in the path would stop it.",
        "The battery gets used up by the wire.",
    ]
    splits = ["train", "unseen-answers", "unseen-questions", "unseen-domains"]
    answers, grades, attributions, attacks = [], [], [], []

    def flipped(label, chance):
        return LABEL["i" if label == "correct" else "c"] if draw.random() < chance else label

    for index in range(size):
        text, label = " ".join(draw.sample(sentences, 3)), LABEL[draw.choice("ci")]
        predicted, flagged = flipped(label, 0.2), index % 7 == 0
        answer = {
            "answer_id": f"pupil{index}.a",
            "student_id": f"pupil{index}",
            "question_id": f"q{index % 5}",
            "question": f"Why does bulb {index % 5} light?",
            "references": ["It is in a closed path with the battery."],
            "corpus": "circuits",
            "split": splits[index % 4],
            "answer": text,
            "label": label,
            "human_rationales": [mark(text, text[:20], "A"), mark(text, text[9:60], "B")] if index % 3 else [],
        }
        answers.append(answer)
        grades.append(
            {
                "answer_id": answer["answer_id"],
                "predicted": predicted,
                "probability": 0.8 if predicted == "correct" else 0.2,
                "needs_review": flagged,
                "review_reasons": ["uncertain"] if flagged else [],
            }
        )
        for method, gain in {"ig": 0.4, "shap": 0.5, "random": 0.1}.items() if index < 30 else ():
            scores = [draw.gauss(0, 1) ** 3 for _ in word_spans(text)]
            figures = {"word_comprehensiveness": gain, "word_sufficiency": 0.12, "evaluations": 32, "delta": 0.01}
            attributions.append(
                attribution(answer["answer_id"], text, scores, scores[:3], predicted, method, **figures)
            )
        for attack, chance in {"shuffle": 0.1, "no-nouns": 0.2, "no-adverbs": 0.02, "repeat-2x": 0.4}.items():
            item = {"attack": attack, "variant": "default", "changed": True, "original_predicted": predicted}
            item |= {"kind": "gaming", "expected": label} if attack == "repeat-2x" else {"kind": "probe"}
            attacks.append(answer | item | {"predicted": flipped(predicted, chance)})
    attacks += [
        {"attack": attack, "variant": "default", "corpus": "circuits", "split": "unseen-questions"}
        | {"kind": "gaming", "expected": "incorrect", "question_id": f"q{number % 5}", "changed": True}
        | {"text": "bulb " * words, "predicted": flipped("incorrect", words / 100)}
        for attack, words in {"random-short": 4, "random-long": 30}.items()
        for number in range(40)
    ]
    trials = [
        {"trial": f"trial-{seed}", "seed": seed, "settings": json.dumps({"learning_rate": 3e-5}), "epoch": epoch}
        | {"train_loss": 0.6 / epoch, "dev_loss": 0.5, "dev_macro_f1": f1, "chosen": f1 == 0.83}
        for seed, curve in {1: [0.7, 0.78, 0.8], 2: [0.72, 0.83, 0.81]}.items()
        for epoch, f1 in enumerate(curve, 1)
    ]
    return run_of(
        answers=answers,
        roles=[{"answer_id": f"pupil{index}.a", "role": "dev"} for index in range(0, size, 12)],
        trials=trials,
        grades=grades,
        attributions=attributions,
        attacks=attacks,
        timings=[{"stage": "explain", "name": "ig", "variant": "default", "rows": 30, "seconds": 12.0}],
    )
