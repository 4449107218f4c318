"""What a release documented keeps working."""

from pathlib import Path

from tests.released import program
from tests.released.surface import surface
from tests.tiny_models import COURSE

# CHANGELOG.md gives the upgrade step of each.
REMOVED = {"recipe quiz", "setting train.calibration_twin", "setting harden.anchor"}


def test_every_name_command_flag_setting_and_column_is_still_there():
    released = set((Path(__file__).parent / "1d4d8be.txt").read_text().splitlines())
    assert len(released) > 500
    assert released - set(surface()) == REMOVED


def test_a_program_written_against_it_still_runs(tiny_model):
    program.main(str(tiny_model()), str(COURSE))
