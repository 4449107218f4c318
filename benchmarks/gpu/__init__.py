"""`python -m benchmarks.gpu`: checks and measures asag on a real GPU, and sets each figure beside its target."""
