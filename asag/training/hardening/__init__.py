"""Trains a grader on the attacks that still fool it. docs/reference/hardening.md gives the method."""
