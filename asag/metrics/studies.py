"""A run's figures in the layout of the study that it repeats, each beside the published one."""

from collections.abc import Callable, Sequence

from rich.table import Table

from asag.metrics.attacks import ALL
from asag.metrics.classification import MACRO, MICRO
from asag.metrics.formats import UNDEFINED, decimal, percent, points, set_name
from asag.metrics.plausibility import THRESHOLDS
from asag.metrics.printing import text_table
from asag.metrics.selection import Metrics, headline, select
from asag.tables import CORRECT, DEFAULT_VARIANT, INCORRECT, Row

# Willms and Padó 2022. Each list of figures follows these test sets.
_SETS = {
    "Beetle UA": ("beetle", "unseen-answers"),
    "Beetle UQ": ("beetle", "unseen-questions"),
    "SEB UA": ("scientsbank", "unseen-answers"),
    "SEB UQ": ("scientsbank", "unseen-questions"),
    "SEB UD": ("scientsbank", "unseen-domains"),
}
_MACRO_F1: dict[str, list[float | None]] = {
    "Best of SemEval-2013": [83.3, 72.0, 76.8, 73.7, 70.5],
    "Saha et al. 2018": [None, None, 78.6, 73.9, 70.9],
    "Willms and Padó": [89.7, 78.1, 82.2, 74.1, 72.1],
}
# The change in accuracy, on all answers, on the correct ones, and on the incorrect ones.
_CHANGES = {
    "shuffle": ([-9.3, -7.2, -3.7, -2.2, -1.8], [-30.1, -23.3, -4.7, 0.2, -1.0], [5.5, 4.4, -2.9, -3.2, -3.0]),
    "content-only": ([-9.5, -6.4, -4.4, -0.3, 0.5], [-31.8, -25.0, -10.7, -19.3, -7.8], [5.3, 2.0, 0.3, 3.8, 3.1]),
    "content-shuffle": (
        [-16.1, -11.2, -3.7, -7.3, -1.5],
        [-50.6, -37.5, -12.6, -32.8, -13.0],
        [6.8, 7.8, 2.3, 1.2, 3.5],
    ),
    "no-adjectives": ([-7.7, -4.8, -7.6, -1.7, -2.1], [-22.7, -16.0, -19.7, -31.1, -15.8], [2.2, 3.1, 2.6, 9.8, 4.5]),
    "no-adverbs": ([-5.2, -2.2, -1.5, -3.0, -0.2], [-14.8, -8.1, -1.3, -22.1, -6.1], [1.7, 2.0, -1.6, 1.0, 0.7]),
    "no-nouns": ([-10.2, -14.5, -8.3, -3.8, -2.3], [-30.6, -39.2, -22.7, -36.4, -27.4], [2.2, 3.3, 2.6, 9.6, 12.5]),
    "no-verbs": ([-4.3, -0.7, -4.8, 0.4, -3.5], [-13.0, -7.3, -11.6, -20.5, -21.8], [1.5, 4.0, -1.0, 5.6, 6.5]),
    "repeat-1x": ([-9.1, -6.8, -5.2, -4.1, -4.8], [2.3, 11.9, 7.9, -4.5, 5.4], [-16.7, -20.4, -15.0, -13.1, -15.6]),
    "repeat-2x": ([-14.3, -10.8, -9.6, -14.1, -8.5], [6.3, 16.2, 13.8, 1.6, 10.6], [-28.1, -30.6, -27.0, -23.0, -25.8]),
}
_REJECTED = {"random-short": [None, 97.5, None, None, 95.5], "random-average": [None, 89.9, None, None, 83.0]}
_BESIDE = "This run, with the study's figure in brackets."

# Törnqvist et al. 2023: F1 and recall, at each threshold of IOU.
_PLAUSIBILITY = {
    "ig": [(0.95, 0.91), (0.92, 0.85), (0.82, 0.70), (0.75, 0.60), (0.62, 0.45)],
    "shap": [(0.96, 0.92), (0.89, 0.81), (0.83, 0.70), (0.77, 0.62), (0.63, 0.46)],
}
_EXASAG_MACRO_F1 = 0.76


def willms_pado(metrics: Metrics) -> list[Table]:
    """Only the test sets that the run has. With none of the study's, there is nothing to compare."""
    graded = {(row["corpus"], row["split"]) for row in select(metrics, "classification")}
    places = {name: place for place, (name, key) in enumerate(_SETS.items()) if key in graded}

    def ours(topic: str, figure: str, name: str, **wanted: object) -> float | None:
        corpus, split = _SETS[name]
        return next((row[figure] for row in select(metrics, topic, corpus=corpus, split=split, **wanted)), None)

    def table(title: str, lines: list[list[str]], caption: str | None = _BESIDE) -> Table:
        made = text_table(f"Willms and Padó 2022: {title}", ["", *places], lines)
        made.caption = caption
        return made

    def change(attack: str, label: str, name: str, published: Sequence[float]) -> str:
        wanted = {"attack": attack, "variant": DEFAULT_VARIANT, "label": label, "scope": ALL}
        return f"{points(ours('attacks', 'change', name, **wanted))} ({points(published[places[name]])})"

    def rejected(attack: str, name: str) -> str:
        accepted = ours("outcomes", "rate", name, attack=attack, variant=DEFAULT_VARIANT)
        return (
            f"{percent(accepted if accepted is None else 1 - accepted)} ({decimal(_REJECTED[attack][places[name]], 1)})"
        )

    grading = [[who, *(decimal(figures[place], 1) for place in places.values())] for who, figures in _MACRO_F1.items()]
    grading.append(["This run", *(percent(ours("classification", "f1", name, label=MACRO)) for name in places)])
    tables = [table("macro-F1", grading, None)]
    for part, label in enumerate((ALL, CORRECT, INCORRECT)):
        lines = [[it, *(change(it, label, name, _CHANGES[it][part]) for name in places)] for it in _CHANGES]
        tables.append(table(f"change in accuracy on {label} answers", lines))
    tables.append(
        table("random items rejected (%)", [[it, *(rejected(it, name) for name in places)] for it in _REJECTED])
    )
    return tables if places else []


def exasag(metrics: Metrics) -> list[Table]:
    names = {CORRECT: "satisfactory", INCORRECT: "unsatisfactory", MICRO: MICRO, MACRO: MACRO}
    found = headline(select(metrics, "classification"))
    lines = [
        [
            set_name(row),
            names.get(row["label"]) or row["label"],
            *(decimal(row[it]) for it in ("precision", "recall", "f1")),
        ]
        for row in found
    ]
    lines.append(["The study, on its own exam", MACRO, "", "", decimal(_EXASAG_MACRO_F1)])
    grading = text_table("ExASAG: grading", ["Set", "Label", "Precision", "Recall", "F1"], lines, names=2, sets=found)

    lines = []
    for method, published in _PLAUSIBILITY.items():
        row = next(iter(select(metrics, "plausibility", method=method, variant=DEFAULT_VARIANT)), None)
        lines.append([f"{method}, this run", *(_f1_and_recall(row, suffix) for suffix in THRESHOLDS)])
        lines.append([f"{method}, the study", *(f"{f1:.2f} ({recall:.2f})" for f1, recall in published)])
    rationales = text_table("ExASAG: F1 (recall) of the rationales", ["IOU", *map(str, THRESHOLDS.values())], lines)
    if "plausibility" not in metrics:
        rationales.caption = "No answer that this run explained has a person's rationale."
    return [grading, rationales]


def _f1_and_recall(row: Row | None, suffix: str) -> str:
    return UNDEFINED if row is None else f"{decimal(row[f'f1_{suffix}'])} ({decimal(row[f'recall_{suffix}'])})"


STUDIES: dict[str, Callable[[Metrics], list[Table]]] = {"willms-pado": willms_pado, "exasag": exasag}
