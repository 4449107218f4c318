"""Why the grader gave a grade: scores for tokens, words and sentences. One explainer a file."""
