"""Marking a new exam: learning from a person's marks, choosing the next answer, and proving how good the rest is."""
