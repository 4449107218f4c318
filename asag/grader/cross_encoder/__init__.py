"""A transformer that reads an answer beside its question and references."""
