"""Trains a grader on the attacks that still fool it. docs/hardening.md gives the method."""
