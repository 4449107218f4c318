"""Trials under Ray Tune, each a Ray Train run."""
