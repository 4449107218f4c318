"""What `ray job submit` packs under jobs/runtime-env.yaml. tests/cluster submits a real job with it."""

from pathlib import Path, PurePath
from zipfile import ZipFile

import yaml
from ray._private.runtime_env.packaging import create_package

ROOT = Path(__file__).parents[2]
STUDENTS = ["a.xls", "a.xlsm", "A.CSV", "a.csv", "a.json", "a.txt", "a.pdf", "a.sqlite", "a.py.csv", "answers", ".env"]


def test_all_the_code_is_uploaded_and_no_students_file_wherever_it_lies(tmp_path):
    files = [file for folder in ("asag", "benchmarks", "jobs") for file in (ROOT / folder).rglob("*") if file.is_file()]
    code = {str(it.relative_to(ROOT)) for it in files if it.suffix != ".md" and "__pycache__" not in it.parts}
    code |= {"overlap.py", "own.yaml", "prompt.jinja", "plugins/attacks.py", "recipes/own.yaml"}
    folders = {folder for name in code for folder in PurePath(name).parents}
    others = {f"{folder}/{below}{name}" for folder in folders for below in ("", "exam 1/") for name in STUDENTS}
    others |= {".venv/lib.py", "runs/a/recipe.yaml", "data/handed_in.py", "asag/report.html", "asag/__pycache__/a.pyc"}
    for name in code | others:
        (tmp_path / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "work" / name).touch()

    excludes = yaml.safe_load((ROOT / "jobs/runtime-env.yaml").read_text())["excludes"]
    create_package(str(tmp_path / "work"), tmp_path / "upload.zip", include_gitignore=True, excludes=excludes)

    with ZipFile(tmp_path / "upload.zip") as upload:
        assert set(upload.namelist()) == code, "a new folder or data file needs a line in jobs/runtime-env.yaml"
