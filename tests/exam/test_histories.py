"""Random histories of an exam, checked against a model that keeps a plain list of what was acknowledged."""

import random
from dataclasses import dataclass

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from asag.exam.page.actions import Actions
from tests.exam.exams import opened

TEXTS = ["CO", "CO", "CO", "Co", "carbon monoxide", "carbon monoxide", "cobalt", "soot", "", "[image]"]
STEPS = {"card": 4, "appeal": 2, "undo": 2, "retry": 1, "race": 1, "sheet": 1, "kill": 1, "revise": 1, "late": 1}


@dataclass
class Mark:
    """`reach` is None where the mark settles one answer's own grade, and so may or may not be its twins' too."""

    name: str
    share: float
    marker: str
    reach: bool | None = False
    comment: str = ""
    shares_comment: bool = False
    maximum: float = 0


class History:
    def __init__(self, seed, folder, cli):
        self.draws, self.folder, self.cli = random.Random(seed), folder, cli
        self.answers = {f"a{place}": self.draws.choice(TEXTS) for place in range(14)}
        self.reference, self.maximum = "CO", 4
        self.marks, self.released, self.closed, self.sent = [], {}, 0, None
        self.open(self.table())

    def table(self):
        question = {
            "question_id": "q",
            "question": "Which gas?",
            "reference": self.reference,
            "max_score": self.maximum,
        }
        rows = [{"answer_id": name, "student_id": name, "answer": text} for name, text in self.answers.items()]
        return pa.Table.from_pylist([row | question for row in rows])

    def open(self, answers=None):
        self.stored = opened(self.folder, answers, max_error=0.3)
        self.ask, self.keys = (
            Actions(self.stored, ""),
            {it["answer_id"]: key for key, it in self.stored.standings.answers.items()},
        )

    def send(self, card, marker, **fields):
        """Gives the mark with the reply. Each comment is unlike any other."""
        name, share = self.stored.standings.answer(card["key"])["answer_id"], self.draws.choice([0, 0.25, 0.5, 1])
        comment = self.draws.choice([card["comment"] or "", f"Note {self.draws.random()}"])
        call = {"marker": marker, "request": str(self.draws.random()), "mark": share * self.maximum, "comment": comment}
        call |= (
            {field: card[field] for field in ("key", "seen", "alone")} | {"share": self.draws.random() < 0.3} | fields
        )
        is_apart = name in self.released or any(it.name == name and not it.reach for it in self.marks)
        shares = call["share"] and not call["alone"]
        reach = False if call["alone"] else None if is_apart else True
        news = call["comment"] if call["share"] or call["comment"] != card["comment"] else ""
        self.sent = "mark", call
        return Mark(name, call["mark"] / self.maximum, marker, reach, news, shares, self.maximum), self.ask(*self.sent)

    def look_up(self, marker, name=None):
        return self.ask("open", {"marker": marker, "key": self.keys[name or self.draws.choice(list(self.keys))]})[
            "card"
        ]

    def card(self):
        marker = self.draws.choice(["Ann", "Bo"])
        if card := self.ask("open", {"marker": marker})["card"]:
            self.marks.append(self.send(card, marker)[0])
        return card

    def appeal(self, name=None, **fields):
        self.marks.append(self.send(self.look_up("Ann", name), "Ann", **fields)[0])

    def undo(self):
        marker = self.draws.choice(["Ann", "Bo"])
        if own := [place for place, it in enumerate(self.marks) if it.marker == marker and place >= self.closed]:
            self.sent = "undo", {"marker": marker, "request": str(self.draws.random())}
            assert self.ask(*self.sent)["card"]["key"] == self.keys[self.marks.pop(own[-1]).name]

    def retry(self):
        if self.sent:
            self.ask(*self.sent)

    def race(self):
        name = self.draws.choice(list(self.keys))
        card = self.look_up("Cy", name)
        self.appeal(name, mark=self.maximum)
        _, reply = self.send(card, "Cy", mark=0)
        assert reply["counts"]["disputed"] == 1
        self.check()
        mark, reply = self.send(reply["card"], "Cy")
        self.marks.append(mark)
        assert reply["counts"]["disputed"] == 0

    def sheet(self):
        """One row is changed, and the sheet is stored again after an appeal against that row."""
        name, file = self.draws.choice(list(self.keys)), self.export("--draft")
        workbook = openpyxl.load_workbook(file)
        header, *rows = workbook["Answers"].rows
        [row] = [row for row in rows if row[0].value == name]
        row[[cell.value for cell in header].index("correction")].value = 0.75 * self.maximum
        workbook.save(file)
        assert self.cli("review", self.folder / "run", file, "--marker", "Di").status == 0
        self.marks.append(Mark(name, 0.75, "Di", maximum=self.maximum))
        self.check()
        self.appeal(name)
        self.cli("review", self.folder / "run", file, "--marker", "Di")

    def kill(self):
        self.open()

    def revise(self):
        self.reference, self.maximum = self.draws.choice(
            [(self.reference + "!", self.maximum), ("CO", 2 * self.maximum)]
        )
        self.open(self.table())

    def late(self):
        self.answers[f"a{len(self.answers)}"] = self.draws.choice(TEXTS)
        self.open(self.table())

    def release(self):
        while self.card():
            pass
        self.pin(self.check())
        self.export()

    def regrade(self):
        before, preview = self.check(), self.ask("preview", {"marker": "Ann"})["regrade"]
        assert self.check() == before
        self.ask("regrade", {"marker": "Ann", "code": preview["code"]})
        moved = {name: now for name, now in self.on_disk().items() if now != before[name]}
        assert len(moved) == len(preview["changes"])
        released, self.released = self.released, {}
        self.check()
        self.released = released
        self.pin(moved)

    def pin(self, grades):
        self.closed = len(self.marks) if grades else self.closed
        self.released |= {name: (points, len(self.marks)) for name, (_, points, _) in grades.items()}

    def export(self, *options):
        file = self.folder / "grades.xlsx"
        result = self.cli("export", self.folder / "run", "--to", file, "--overwrite", *options)
        assert result.status == 0, result.err
        header, *rows = openpyxl.load_workbook(file)["Answers"].values
        rows = [dict(zip(header, row, strict=True)) for row in rows]
        assert {it["student_id"]: (it["grade"], it["points"], it["max_points"]) for it in rows} == self.check()
        for row in rows:
            told = "Note" in (row["feedback"] or "") and row["feedback"]
            assert told.startswith(comment) if (comment := self.comment(row["student_id"])) else not told
        return file

    def of_twins(self, name):
        is_text = self.answers[name] not in ("", "[image]")
        return [it for it in self.marks if is_text and self.answers[it.name] == self.answers[name]]

    def comment(self, name):
        marks = [it for it in self.of_twins(name) if it.shares_comment] + [it for it in self.marks if it.name == name]
        return next((it.comment for it in reversed(marks) if it.comment), None)

    def possible_points(self, name):
        """None stands for an automatic grade."""
        points, since = self.released.get(name, (None, 0))
        if own := [it for it in self.marks[since:] if it.name == name]:
            return {own[-1].share * (self.maximum if points is None else own[-1].maximum)}
        found = {points}
        for mark in self.of_twins(name) if points is None else ():
            found = found if mark.reach is False else {mark.share * self.maximum} | (set() if mark.reach else found)
        return found

    def on_disk(self, table=None):
        rows = (table or pq.read_table(self.folder / "run/final_grades")).to_pylist()
        return {row["answer_id"]: (row["grade"], row["points"], row["max_points"]) for row in rows}

    def check(self):
        # The folder is read first, as by a program that knows nothing of the page.
        grades = self.on_disk()
        for name, (label, points, maximum) in grades.items():
            card, now = self.look_up("Ed", name), self.stored.standings.of(self.keys[name])
            possible = self.possible_points(name)
            assert points in possible or (None in possible and not now.mark), name
            assert card["comment"] == self.comment(name), name
            assert self.stored.marking.outlook.grade_of(card["key"]) == (label, points / maximum)
        assert self.on_disk(self.stored.marking.grades()) == grades
        assert grades.keys() == self.answers.keys()
        return grades


@pytest.mark.usefixtures("without_ray")
@pytest.mark.parametrize("seed", range(2))
def test_nothing_is_lost_or_astray_no_released_grade_moves_and_all_readers_agree(seed, tmp_path, cli):
    history = History(seed, tmp_path, cli)
    for ending in (history.release, history.regrade):
        steps = [name for name, times in STEPS.items() for _ in range(times)]
        for step in history.draws.sample(steps, len(steps)):
            getattr(history, step)()
            history.check()
        ending()
    history.release()
    assert len(history.stored.standings.releases) == 2
