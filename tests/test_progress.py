from types import SimpleNamespace

from asag import progress


def test_a_log_gets_a_line_with_the_time_left_every_half_minute(capsys, monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    log = progress.Progress()
    log.start("train", 1000, "steps")
    # The first steps come late, since the workers had to start.
    for clock.now in (100, 110, 120, 130):
        log.advance("train", 2)
    assert capsys.readouterr().err.splitlines() == [
        "train: 0 of 1000 steps",
        "train: 2 of 1000 steps, 100 s",
        "train: 8 of 1000 steps, 2 min, about 1 h 23 min left",
    ]
