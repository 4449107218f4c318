"""Earlier reports had grading controls, whose corrections people downloaded."""

import csv
import shutil
from pathlib import Path

DOWNLOAD = (
    "\ufeffkey,label,score,correction\r\n"
    'k3bb031905660822c,"incorrect",,\r\n'
    'k93ca5fc47e5d761d,"",0.75,\r\n'
    'k332247498e2cc134,"correct",0.5,\r\n'
    'k9df3ca9e8c521cf1,"",,withdraw\r\n'
)


def test_a_file_of_corrections_that_was_downloaded_earlier_still_reads(cli, tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "stored_runs/format-2", tmp_path / "run")
    (tmp_path / "corrections.csv").write_bytes(DOWNLOAD.encode())
    assert cli("review", run, tmp_path / "corrections.csv").status == 0
    query = "SELECT answer_id, grade, points FROM final_grades WHERE graded_by = 'correction'"
    printed = cli("query", run, query, "--format", "csv").out
    marked = {name: (grade, float(points)) for name, grade, points in list(csv.reader(printed.splitlines()))[1:]}
    assert [marked.get(name) for name in ("moon-03", "moon-29", "sound-17", "sound-09")] == [
        ("incorrect", 0),
        ("correct", 0.75),
        ("correct", 0.5),
        None,
    ]
