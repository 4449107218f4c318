"""Whether the proof holds for a marker who works on the page, and takes each card as its server sends it."""

import json
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asag.exam.learning.criteria import Reader
from asag.exam.loop import Marking
from asag.exam.page.actions import Actions
from asag.exam.preparing import read_exam
from asag.exam.stored import StoredMarking
from asag.progress import Progress
from asag.runs.folder import RunFolder
from asag.tables import CORRECT, INCORRECT, Row
from benchmarks.bench import Bench, Figures
from benchmarks.default_grader import new_to
from benchmarks.exams import WHOLE_UD, unseen_exams
from benchmarks.marking import mean_figures
from benchmarks.tricky_exams import TRICKS, tricky_exam, with_first_key_reversed

DEFAULTS, TICKS, GIVES_WAY, REVERSES = "defaults", "ticks every similar answer", "gives way", "reverses a key"
TRICKY_CASES = [
    *((name, DEFAULTS) for name in TRICKS),
    ("negations", REVERSES),
    ("code", TICKS),
    ("signs", GIVES_WAY),
]
_STUDENTS, _REPEATS, _PUBLIC_REPEATS = 120, 5, 1
_FIELDS = ("answer_id", "student_id", "question_id", "question", "references", "answer")


def marking_proof(bench: Bench) -> Figures:
    """The made-up exams have a grader that is no help, so that no first guess gives a trick away."""
    cases: list[tuple[str, str, list[Row], int, Reader | None]] = [
        (name, habit, tricky_exam(TRICKS[name], _STUDENTS), bench.size(_REPEATS), None) for name, habit in TRICKY_CASES
    ]
    public = {name: rows for name, rows in unseen_exams(bench.data).items() if name != WHOLE_UD}
    cases += [(name, DEFAULTS, it, _PUBLIC_REPEATS, new_to(bench, name)) for name, it in public.items()]
    return [
        {"exam": name, "marker": habit}
        | mean_figures([on_the_page(rows, habit, seed, read) for seed in range(repeats)])
        for name, habit, rows, repeats, read in cases
    ]


def on_the_page(rows: Sequence[Row], habit: str, seed: int, read: Reader | None = None) -> dict[str, Any]:
    """Marks until the page has nothing more to ask, and then counts the wrong grades in `final_grades`."""
    with tempfile.TemporaryDirectory() as folder:
        marks = 0
        if habit == REVERSES:
            marks, _ = _mark_all(_opened(Path(folder), rows, seed, read), rows, habit, seed)
            rows = with_first_key_reversed(rows)
        stored = _opened(Path(folder), rows, seed, read)
        more, truth = _mark_all(stored, rows, habit, seed)
        grades = stored.run.dataset("final_grades").to_table().to_pylist()
    wrong = sum((row["grade"] == CORRECT) != (truth[row["answer_id"]] == CORRECT) for row in grades) / len(rows)
    return {
        "marks": (marks + more) / len(rows),
        "proven": stored.progress["finished"],
        "wrong": wrong,
        "bound": stored.progress["bound"],
        "ended_within": wrong <= stored.marking.max_error,
    }


def _opened(folder: Path, rows: Sequence[Row], seed: int, read: Reader | None) -> StoredMarking:
    run, file = RunFolder(folder / "run"), folder / "answers.jsonl"
    file.write_text("".join(json.dumps({name: row[name] for name in _FIELDS}) + "\n" for row in rows))
    read_exam(run, {"data.path": str(file), "model": "benchmarks.marking_speed:indifferent"}, False)
    stored = StoredMarking(run, {"seed": seed}, Progress())
    if read:
        # What the default model made of these answers is cached, and a new run would ask it again.
        stored.marking = Marking(stored.exam, read, stored.marking.aim, standings=stored.standings)
    return stored


def _mark_all(stored: StoredMarking, rows: Sequence[Row], habit: str, seed: int) -> tuple[int, dict[str, str]]:
    """The number of cards, and what the marker makes of each answer in the end.

    One who gives way undoes half the marks that differ from the guess, looks at it, and keeps to it from then on.
    """
    truth = {row["answer_id"]: CORRECT if row["label"] == CORRECT else INCORRECT for row in rows}
    actions, draws, cards = Actions(stored, "Exam"), random.Random(seed), 0

    def ask(action: str, **fields: Any) -> Row:
        return actions(action, {"marker": "Ann", **fields})

    def send(card: Row, mark: str) -> Row:
        also = [it["key"] for it in card["similar"] if habit == TICKS or it.get("ticked")]
        return ask("mark", key=card["key"], seen=card["seen"], alone=card["alone"], also=also, mark=mark)["card"]

    card = ask("open")["card"]
    while card:
        key, cards = card["key"], cards + 1
        own, guess = truth[stored.standings.answer(key)["answer_id"]], stored.marking.outlook.guess_of(key).label
        card = send(card, own)
        if habit == GIVES_WAY and own != guess and draws.random() < 0.5:
            card = ask("undo")["card"]
            ask("guess", key=key)
            truth |= {row["answer_id"]: guess for row in stored.marking.covered(key)}
            card = send(card, guess)
    return cards, truth
