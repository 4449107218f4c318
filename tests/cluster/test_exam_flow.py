"""From a quiz export to a checked gradebook, by training on a marked sample."""

import csv

from tests.data.layouts import Asked, Sitting, canvas, save
from tests.rows import table

QUESTIONS = [Asked("Pick one", "", 1), Asked("Why does ice melt?", "", 2)]
SITTINGS = [Sitting(n, [("A", 1), (f"the {'sun' if n % 2 else 'water'} is {'so ' * n}hot", 0)]) for n in range(12)]


def rewrite(path, change):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | change(row) for row in csv.DictReader(file)]
    return save(path, [rows[0], *(row.values() for row in rows)], "cp1252", ";")


def test_an_export_becomes_a_checked_gradebook(cli, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def done(command):
        result = cli(*command.split())
        assert result.status == 0, result.err
        return result.out + result.err

    save(tmp_path / "export.csv", canvas(QUESTIONS, SITTINGS))
    assert "Read as an export from Canvas" in done("check export.csv --write-questions questions.csv")
    rewrite(tmp_path / "questions.csv", lambda row: {"reference": "the sun is hot"})
    given = f"--questions questions.csv --model {tiny_model()}"
    assert "Left out by the questions table: 12 answers" in done(f"grade export.csv {given} --out first")
    done("sample first --to sample.csv --per-question 11")
    rewrite(tmp_path / "sample.csv", lambda row: {"correction": "2" if "sun" in row["answer"] else "0"})
    done("review first sample.csv")
    assert "new --out" in cli(*f"run fast --data export.csv {given} --corrections first --out first".split()).err

    quick = "--set attack.attacks=[repeat-1x] --set explain.methods=[ig] --set train.epochs=[4]"
    done(f"run fast --data export.csv {given} --corrections first --out exam {quick}")
    assert len(table(tmp_path / "exam", "roles")) == 11
    assert len(table(tmp_path / "exam", "trials")) == 4
    assert "Pupil" not in (tmp_path / "exam" / "report.html").read_text()
    assert "People graded 11 answers, and the model 1" in done("export exam --to grades.csv")
    rewrite(tmp_path / "grades.csv", lambda row: {"correction": "1,5" * (row["graded_by"] == "model")})
    done("review exam grades.csv")

    save(tmp_path / "export.csv", canvas(QUESTIONS, SITTINGS[::-1]))
    assert "Nothing to do" in done("grade export.csv --out exam")
    done("grade export.csv --out exam --overwrite")
    done("export exam --to canvas.csv --for canvas --item Essays")
    with (tmp_path / "canvas.csv").open(encoding="utf-8-sig") as file:
        _, *students = csv.DictReader(file)
    changed = [
        float(row["Essays, written"]) for row in students if float(row["Essays, written"]) != 2 * (int(row["ID"]) % 2)
    ]
    assert (len(students), changed) == (12, [1.5])
