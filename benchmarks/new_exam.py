"""What grading a few answers of a new exam buys. SAF's unseen questions are the exam, and its labels the teacher."""

import pyarrow.compute as pc
from sklearn.metrics import f1_score

from asag.data import read_answers
from asag.exam.gradebook.sampling import varied_sample
from asag.grader.cross_encoder.model import CrossEncoder
from asag.recipe import Recipe, load_recipe
from asag.tables import DEV, TRAIN, Row
from asag.training.fine_tuning import FineTuning
from asag.training.roles import assign_roles
from asag.training.settings import search_space, split_trial
from benchmarks.bench import Bench, Figures, as_table

_PER_QUESTION = (5, 10, 20)


def graded_sample(bench: Bench) -> Figures:
    """Every grader is scored on the same answers: those that are in none of the samples."""
    recipe = load_recipe("quiz")
    exam = read_answers(bench.data / "SAF2_0.zip").filter(pc.field("split") == "unseen-questions").to_pylist()
    scores = bench.default.score(exam)
    rows = [row | {"split": None, "probability": score.probability} for row, score in zip(exam, scores, strict=True)]
    samples = {size: varied_sample(rows, bench.size(size)) for size in _PER_QUESTION}
    sampled = {row["answer_id"] for sample in samples.values() for row in sample}
    rest = [row for row in rows if row["answer_id"] not in sampled]
    figures = [_figures(0, bench.default, rest, recipe)]
    return figures + [
        _figures(size, _continued(bench, sample, recipe), rest, recipe) for size, sample in samples.items()
    ]


def _continued(bench: Bench, sample: list[Row], recipe: Recipe) -> CrossEncoder:
    roles = dict(zip(*assign_roles(as_table(sample), recipe.train).to_pydict().values(), strict=True))
    train, dev = ([row for row in sample if roles[row["answer_id"]] == role] for role in (TRAIN, DEV))
    grader_settings, settings = split_trial(search_space(recipe.train, recipe.grader_values))
    grader = CrossEncoder.open(bench.folder, grader_settings)
    list(FineTuning(grader, train, dev, settings))
    grader.network.freeze()
    return grader


def _figures(per_question: int, grader: CrossEncoder, rows: list[Row], recipe: Recipe) -> dict[str, float | None]:
    scores = grader.score(rows)
    right = [row["label"] == score.predicted for row, score in zip(rows, scores, strict=True)]
    sure = [it for it, score in zip(right, scores, strict=True) if score.confidence >= recipe.review.min_confidence]
    return {
        "graded_per_question": per_question,
        "answers": len(rows),
        "macro_f1": f1_score([row["label"] for row in rows], [score.predicted for score in scores], average="macro"),
        "accuracy": sum(right) / len(rows),
        "doubtful": 1 - len(sure) / len(rows),
        "error_of_the_rest": 1 - sum(sure) / len(sure) if sure else None,
    }
