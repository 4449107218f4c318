"""Guessing the grades from the marks so far, and bounding how many of the guesses are wrong."""
