"""Automatic short-answer grading that people can check."""
